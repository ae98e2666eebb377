#pragma once

#include <functional>
#include <map>

#include "core/base/clock.hpp"
#include "harness/frames/hook_log.hpp"
#include "harness/process/process.hpp"

namespace brownout {

/// Learns which code makes the requests of one run. That can change what a program does, so such a run is
/// never judged. Python and Node get a hook, which tells of every request. Go and the JVM tell of the one
/// that is wanted: it is held, and they get SIGQUIT.
class StackProbe {
 public:
  struct Options {
    Clock& clock;
    std::filesystem::path folder;
    std::function<const Run&()> history;
    std::function<bool(const Run&)> is_wanted;  ///< its latest request
    bool may_end_subject = false;
  };

  explicit StackProbe(Options options) : options_(std::move(options)) {}

  void instrument(Launch& launch);
  /// A request has come.
  bool holds_request(const Exchange& exchange, std::uint16_t client_port);
  /// The rest of the run would tell nothing that is wanted.
  bool is_done() const { return is_done_; }
  /// By exchange.
  std::map<int, Stack> stacks() const;

 private:
  void ask_for_dump_later(std::uint16_t client_port);
  void ask_for_dump(std::uint16_t client_port);
  void take_output(std::string_view piece);

  Options options_;
  HookLog hooks_{options_.folder};
  Alarm alarm_{options_.clock};
  std::map<int, Stack> stacks_;
  int held_ = 0;
  std::optional<std::string> dump_;  ///< the output since the signal
  bool is_done_ = false;
};

}  // namespace brownout
