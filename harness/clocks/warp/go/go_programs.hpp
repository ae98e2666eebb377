#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "harness/clocks/warp/go/moved_clock.hpp"
#include "harness/clocks/warp/process_tree.hpp"
#include "harness/clocks/warp/shared_page.hpp"

namespace brownout::warp {

bool is_go_program(const std::filesystem::path& file);

/// The subject's Go programs. Their runtime makes its own system calls, so the shim sees none of their waits.
///
/// Each wait has a relative timeout, which /proc shows, and the runtime works it out anew whenever SIGURG
/// interrupts it. So a wait ends no sooner than its timeout after the last such signal, and a jump that far
/// is never too far.
class GoPrograms {
 public:
  explicit GoPrograms(const SharedPage& page) : page_(page) {}

  /// A process is held in a system call that Go's runtime makes before it first reads the time. Whether it is
  /// a Go program. Throws std::runtime_error if it is one whose clock cannot be moved.
  bool adopt(pid_t pid);
  bool follows(pid_t pid) const;
  bool empty() const { return programs_.empty(); }

  /// The soonest that this wait may end, if it is one of the runtime's.
  std::optional<Moment> deadline_of(pid_t pid, const BlockedCall& call) const;

  /// Restarts the waits of the programs whose soonest deadline has passed unused. Whether there were any.
  bool refresh(const ProcessTree& tree);
  /// After a jump. False if some program's clock could not be set.
  bool move_on(const ProcessTree& tree);
  /// Whether a thread has slept through the signal that was to restart its wait.
  bool missed_signal(pid_t pid, pid_t tid, const Thread& thread) const;

 private:
  struct Program {
    MovedClock clock;
    Moment restarted;
    std::map<pid_t, std::string> runs_when_signalled;
  };

  std::optional<Duration> timeout_of(const Program& program, const BlockedCall& call) const;
  void restart_waits(pid_t pid, Program& program, const Process& process);

  const SharedPage& page_;
  std::map<pid_t, Program> programs_;
};

}  // namespace brownout::warp
