#pragma once

#include <chrono>

#include "core/base/duration.hpp"

namespace brownout {

/// How much a real machine has held one run up, since this was made.
class TimerNoise {
 public:
  /// One of the run's own wake-ups came this late.
  void late_by(Duration lateness) { worst_lateness_ = std::max(worst_lateness_, lateness); }

  /// `starvation` is how long the subject is known to have waited for a CPU.
  Duration allowance(Duration starvation = {}) const;
  /// How long any one step of the subject may have waited for a CPU. Zero on a quiet machine.
  Duration cpu_wait(Duration starvation = {}) const;

 private:
  /// For how long this thread has had a CPU, and has waited for one.
  struct Scheduled {
    Duration running{};
    Duration waiting{};
  };
  static Scheduled scheduled();
  /// The time so far in which something on this machine was waiting for a CPU, or 0 if the kernel does not
  /// tell.
  static Duration queueing();

  std::chrono::steady_clock::time_point began_ = std::chrono::steady_clock::now();
  Duration queueing_before_ = queueing();
  Scheduled scheduled_before_ = scheduled();
  Duration worst_lateness_{};
};

}  // namespace brownout
