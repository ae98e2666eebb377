#pragma once

#include <filesystem>
#include <map>
#include <optional>

#include "core/model/history.hpp"
#include "harness/clocks/run_clock.hpp"
#include "harness/frames/stack.hpp"

namespace brownout {

/// The hooks for Python and Node, and what they note. Each writes a line before it sends: the socket's own
/// port or the request's path, and then file, line and function for each frame, all with tabs between.
class HookLog {
 public:
  /// Makes that folder, and puts the hooks there.
  explicit HookLog(std::filesystem::path folder);

  void add_hooks_to(Environment& environment) const;
  /// "NAME=value", which only the processes with these hooks have in their environment.
  std::string mark() const;
  /// For a request that has just come. Nothing if no hook has noted it, and empty if it is unclear what made
  /// it.
  std::optional<Stack> take(const Exchange& exchange, std::uint16_t client_port);

 private:
  void read_on();

  std::filesystem::path folder_;
  std::filesystem::path log_ = folder_ / "log";
  std::streamoff read_ = 0;
  std::map<std::string, std::vector<Stack>, std::less<>> untaken_;
};

}  // namespace brownout
