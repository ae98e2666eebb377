#pragma once

#include <mutex>

#include <brownout/resilience/detail/call_window.hpp>

namespace brownout::resilience {

struct ThrottleOptions {
  double factor = 2;  ///< calls let through for each one that the other side accepts
  Duration window = std::chrono::minutes(1);
  int min_calls = 10;
  double most_refused = 0.9;  ///< the rest go through, and show when the other side recovers
};

/// Refuses a share of the calls that grows as the other side fails, where a breaker would refuse all or none.
class Throttle {
 public:
  /// Throws std::invalid_argument.
  explicit Throttle(ThrottleOptions options = {});

  /// The chance that a call is refused.
  double refusal_rate(Moment now) const;
  /// Counts a call. One that this throttle refused was not accepted either.
  void record(bool accepted, Moment now);

 private:
  const ThrottleOptions options_;
  mutable std::mutex mutex_;
  detail::CallWindow window_;
};

}  // namespace brownout::resilience
