#pragma once

#include <mutex>
#include <optional>

#include <brownout/resilience/clock.hpp>

namespace brownout::resilience {

namespace detail {
class Execution;
}

struct RateLimiterOptions {
  int limit = 10;
  Duration per = std::chrono::seconds(1);
  int burst = 1;  ///< attempts that may start together after a quiet time; 1 spaces them all evenly
  Duration max_wait = std::chrono::seconds(30);
};

/// Paces attempts, retries and hedges included.
class RateLimiter {
 public:
  /// Throws std::invalid_argument.
  explicit RateLimiter(RateLimiterOptions options = {});

  /// Books the next free moment, unless that is after `latest` or more than `max_wait` away.
  std::optional<Moment> reserve(Moment now, Moment latest = never);

 private:
  friend class detail::Execution;

  /// Without regard to `max_wait`.
  std::optional<Moment> reserve_by(Moment now, Moment latest);

  Duration interval_;
  Duration slack_;  ///< how far bookings may run ahead of the even pace
  Duration max_wait_;
  std::mutex mutex_;
  Moment paced_ = Moment::min();  ///< when the next attempt would start if all were evenly spaced
};

}  // namespace brownout::resilience
