#include "harness/clocks/stall_watch.hpp"

#include <ctime>

namespace brownout {
namespace {

Duration thread_cpu_time() {
  timespec used{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
  return std::chrono::seconds{used.tv_sec} + Duration{used.tv_nsec};
}

}  // namespace

void StallWatch::restart() {
  sampled_ = std::chrono::steady_clock::now();
  cpu_ = thread_cpu_time();
}

void StallWatch::stepped() {
  using namespace std::chrono_literals;
  // Asking for the CPU time is a system call, and there may be a million steps in a second.
  const Duration passed = std::chrono::steady_clock::now() - sampled_;
  if (passed < 40ms) return;
  const Duration cpu_before = cpu_;
  restart();
  stalled_ = stalled_ || passed - (cpu_ - cpu_before) > 600ms;
}

}  // namespace brownout
