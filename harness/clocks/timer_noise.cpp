#include "harness/clocks/timer_noise.hpp"

#include <algorithm>
#include <fstream>
#include <limits>

namespace brownout {

using namespace std::chrono_literals;

Duration TimerNoise::queueing() {
  // "some avg10=0.00 avg60=0.00 avg300=0.00 total=123"
  std::ifstream pressure("/proc/pressure/cpu");
  for (int field = 0; field < 4; ++field) pressure.ignore(std::numeric_limits<std::streamsize>::max(), '=');
  std::int64_t total = 0;
  pressure >> total;
  return std::chrono::microseconds{total};
}

TimerNoise::Scheduled TimerNoise::scheduled() {
  std::int64_t running = 0;
  std::int64_t waiting = 0;
  std::ifstream("/proc/thread-self/schedstat") >> running >> waiting;
  return {Duration{running}, Duration{waiting}};
}

Duration TimerNoise::cpu_wait(Duration starvation) const {
  // A process that starts and ends between two looks is never seen to wait. It stood in the same queue as
  // this thread, and may have needed this much work.
  constexpr Duration work_of_a_step = 100ms;
  const Scheduled now = scheduled();
  const double slowdown = to_seconds(now.waiting - scheduled_before_.waiting) /
                          to_seconds(std::max<Duration>(now.running - scheduled_before_.running, 1ms));
  const Duration unseen = std::min<Duration>(from_seconds(to_seconds(work_of_a_step) * slowdown),
                                             std::chrono::steady_clock::now() - began_);
  const Duration longest = std::max({2 * worst_lateness_, starvation, unseen});
  return longest < 50ms ? Duration::zero() : std::chrono::ceil<std::chrono::milliseconds>(longest);
}

Duration TimerNoise::allowance(Duration starvation) const {
  constexpr Duration least = 100ms;
  constexpr Duration most = 200ms;
  // A scheduler favours a process that mostly sleeps, so we can be on time while the subject stands in line.
  const bool crowded = (queueing() - queueing_before_) * 4 > (std::chrono::steady_clock::now() - began_) * 3;
  if (crowded) return most;
  // The subject is held up about as long as we are, at each end of a gap. Up to 20 ms is a quiet machine.
  const Duration lost = std::max(2 * worst_lateness_, starvation);
  return lost < 20ms ? least
                     : std::min<Duration>(least + std::chrono::ceil<std::chrono::milliseconds>(lost), most);
}

}  // namespace brownout
