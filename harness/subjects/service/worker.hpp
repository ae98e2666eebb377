#pragma once

#include <functional>
#include <optional>

#include "harness/clocks/warp/process_tree.hpp"
#include "harness/subjects/launcher.hpp"

namespace brownout {

/// One instance of a `[process]`. It is started again when it ends, as its supervisor would do.
class Worker {
 public:
  /// `on_ready` is told when it has first come to rest.
  Worker(std::string name, const ProgramSpec& program, SubjectContext& context, std::uint16_t port_of_service,
         std::function<void()> on_ready);

  const std::string& name() const { return name_; }
  bool is_ready() const { return is_ready_; }
  bool is_restarting() const { return is_restarting_; }
  /// Whether one of its processes has a connection from that port.
  bool has_port(std::uint16_t port) const;
  void crash(const Crash& crash);

 private:
  void start();
  void probe();
  void died(const Exit& exit);

  std::string name_;
  ProgramSpec program_;
  SubjectContext& context_;
  std::function<void()> on_ready_;
  Launcher launcher_{context_};
  Alarm next_step_{context_.clock};
  Duration started_{};
  int own_ends_ = 0;  ///< in a row
  int kills_ = 0;
  bool is_ready_ = false;
  bool is_restarting_ = false;
  std::optional<warp::ProcessTree> processes_;
  std::optional<Process> process_;
};

}  // namespace brownout
