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
