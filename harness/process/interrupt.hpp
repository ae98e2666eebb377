#pragma once

#include <chrono>
#include <stdexcept>

namespace brownout {

/// From now on SIGINT, SIGTERM and SIGHUP ask for an orderly stop. Only one that comes ten seconds after the
/// first ends the program at once.
void catch_interrupts();
bool interrupt_asked();
/// For work that is meant to end with an interrupt, and then has more to do.
void forget_interrupt();

/// Unwinds a run, which ends its processes.
class Interrupted : public std::exception {
 public:
  const char* what() const noexcept override { return "interrupted"; }
};

/// Until this is destroyed, work that goes on past `moment` ends as if it were interrupted.
class TimeBudget {
 public:
  explicit TimeBudget(std::chrono::steady_clock::time_point moment);
  TimeBudget(const TimeBudget&) = delete;
  TimeBudget& operator=(const TimeBudget&) = delete;
  ~TimeBudget();
};

void stop_if_interrupted();

}  // namespace brownout
