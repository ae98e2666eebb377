#pragma once

#include <map>

#include "harness/clocks/warp/process_tree.hpp"
#include "harness/subjects/launcher.hpp"

namespace brownout {

/// By upstream, the port on which its server is to listen in one run.
std::map<std::size_t, std::uint16_t> ports_for(const std::vector<ServerSpec>& servers, const MockSpec& mocks);

/// Whether all of its processes wait. Nothing if the system does not show that.
std::optional<bool> is_asleep(warp::ProcessTree& tree, const Process& process);

/// The real server of an upstream with `start`, for one run. If it fails, the event loop throws SubjectError.
class StartedServer {
 public:
  StartedServer(const ServerSpec& spec, std::uint16_t port, SubjectContext& context, bool shares_clock);

  bool is_ready() const { return is_ready_; }

 private:
  void probe();
  [[noreturn]] void died(const Exit& exit) const;
  std::string with_output(const std::string& what) const;

  SubjectContext& context_;
  const UpstreamSpec& upstream_;
  std::uint16_t port_;
  bool shares_clock_;
  Launcher launcher_;
  Duration began_;
  Alarm next_probe_;
  std::optional<Duration> listens_since_;
  bool is_ready_ = false;
  warp::ProcessTree processes_;
  std::optional<Process> process_;
};

}  // namespace brownout
