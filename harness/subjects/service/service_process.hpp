#pragma once

#include <functional>
#include <optional>
#include <string>

#include "harness/subjects/launcher.hpp"
#include "mocks/http/v1/fetch.hpp"

namespace brownout {

/// Starts a service, waits until it is ready, and starts it again after a crash.
class ServiceProcess {
 public:
  /// Why it will answer no more.
  struct End {
    CallEnding ending = CallEnding::crashed;
    std::string detail;
  };

  /// `on_settled` is told each time that it has become ready, or has come to its end.
  ServiceProcess(const ServiceSpec& spec, SubjectContext& context, std::function<void()> on_settled);

  void start();
  void begin_call() { crashes_in_call_ = 0; }
  void crash(const Crash& crash);
  /// Fills in {{port}}, and sets PORT.
  void introduce_to(ProgramSpec& program) const;

  const Origin& origin() const { return origin_; }
  int crashes() const { return crashes_; }
  /// It is starting, or a crash has struck and it is not yet known what follows.
  bool is_unsettled() const { return !end_ && (!is_ready_ || struck_); }
  /// It has had SIGTERM, and its grace period has not run out.
  bool has_time_to_stop() const { return context_.clock.now() < grace_until_; }
  const std::optional<End>& end() const { return end_; }
  /// Of its latest start.
  const Output& output() const { return process_->output(); }

 private:
  void probe_later();
  void probe();
  void become_ready();
  void died(const Exit& exit);
  void after_crash(const Crash& crash);
  void failed_to_start(const std::string& why);
  void restart_after(Duration pause);
  void come_to_end(CallEnding ending, std::string detail);
  std::string with_output(const std::string& why) const;
  bool lost_its_port() const;

  const ServiceSpec& spec_;
  SubjectContext& context_;
  std::function<void()> on_settled_;
  Launcher launcher_;
  Origin origin_;
  std::string not_ready_;
  Duration pause_{};
  Duration grace_until_{};
  std::optional<Crash> struck_;
  std::optional<End> end_;
  std::size_t faults_before_start_ = 0;
  int crashes_ = 0;
  int crashes_in_call_ = 0;  ///< since the latest call began
  int starts_since_ready_ = 0;
  bool is_ready_ = false;
  bool was_ready_ = false;
  Alarm next_step_;
  Alarm deadline_;
  std::optional<Process> process_;
  std::optional<Fetch> probe_;
};

}  // namespace brownout
