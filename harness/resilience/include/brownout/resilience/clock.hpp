#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <stop_token>

namespace brownout::resilience {

using Duration = std::chrono::nanoseconds;
using Moment = std::chrono::time_point<std::chrono::steady_clock, Duration>;
using Date = std::chrono::system_clock::time_point;

inline constexpr Moment never = Moment::max();

/// `from + wait`, or `never` where that would overflow. A negative wait counts as none.
constexpr Moment later(Moment from, Duration wait) {
  if (wait <= Duration::zero()) return from;
  return from > never - wait ? never : from + wait;
}

/// All the time that the library reads or waits for. Calls that share a breaker, a rate limiter or a cache
/// must share a clock.
class Clock {
 public:
  using AlarmId = std::uint64_t;

  virtual ~Clock() = default;

  virtual Moment now() = 0;
  /// The calendar time, for events and for dates in Retry-After.
  virtual Date date() = 0;
  /// Calls `ring` once, at or after `moment`, on any thread, but never from inside this function.
  virtual AlarmId at(Moment moment, std::function<void()> ring) = 0;
  /// Forgets an alarm. It may already have rung.
  virtual void cancel(AlarmId alarm) = 0;
  /// Blocks until `moment`, or until a stop is requested. Only the blocking driver calls it.
  virtual void sleep_until(Moment moment, const std::stop_token& stop);
};

/// Real time. Its alarms ring on background threads, which the first alarm starts. It may be used after a
/// fork, and while the program exits.
Clock& real_clock();

/// A clock for tests: time moves only when asked to, and a sleep moves it at once. It starts at `Moment{}`.
class ManualClock final : public Clock {
 public:
  explicit ManualClock(Date start = {});
  ~ManualClock() override;

  Moment now() override;
  Date date() override;
  AlarmId at(Moment moment, std::function<void()> ring) override;
  void cancel(AlarmId alarm) override;
  void sleep_until(Moment moment, const std::stop_token& stop) override;

  /// Moves time on, ringing each alarm on the way at its own moment.
  void advance(Duration by);
  /// Jumps to the earliest alarm and rings it. False if there is none.
  bool ring_next();

 private:
  bool ring_next_by(Moment limit);

  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace brownout::resilience
