#include <algorithm>

#include <boost/asio/io_context.hpp>
#include <boost/asio/steady_timer.hpp>

#include "harness/clocks/run_clock.hpp"
#include "harness/clocks/timer_noise.hpp"

namespace brownout {
namespace {

using namespace std::chrono_literals;
using std::chrono::steady_clock;

class RealClock final : public RunClock {
 public:
  explicit RealClock(boost::asio::io_context& io) : io_(io), timer_(io) {}

  Duration now() const override { return steady_clock::now() - origin_; }
  std::chrono::system_clock::time_point calendar() const override { return std::chrono::system_clock::now(); }
  Duration allowance() const override { return noise_->allowance(); }
  Duration cpu_wait() const override { return noise_->cpu_wait(); }

  void step() override {
    if (ring_one()) return;
    const auto alarm = next_alarm();
    if (!*armed_ || (alarm && *alarm < **armed_)) arm(std::min(alarm.value_or(forever), now() + heartbeat));
    io_.run_one();
  }

 private:
  /// Wakes the loop even while nothing is due, which measures how noisy the machine is.
  static constexpr Duration heartbeat = 50ms;

  void arm(Duration moment) {
    *armed_ = moment;
    timer_.expires_at(origin_ + moment);
    timer_.async_wait([armed = armed_, noise = noise_, due = origin_ + moment](auto cancelled) {
      if (cancelled) return;
      noise->late_by(steady_clock::now() - due);
      armed->reset();
    });
  }

  boost::asio::io_context& io_;
  boost::asio::steady_timer timer_;
  steady_clock::time_point origin_ = steady_clock::now();
  // Shared with the timer's handler, which may be run after the clock is gone.
  std::shared_ptr<std::optional<Duration>> armed_ = std::make_shared<std::optional<Duration>>();
  std::shared_ptr<TimerNoise> noise_ = std::make_shared<TimerNoise>();
};

}  // namespace

std::unique_ptr<RunClock> real_clock(boost::asio::io_context& io) { return std::make_unique<RealClock>(io); }

}  // namespace brownout
