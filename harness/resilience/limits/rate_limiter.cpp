#include <algorithm>

#include <brownout/resilience/rate_limiter.hpp>

#include "require.hpp"

namespace brownout::resilience {

RateLimiter::RateLimiter(RateLimiterOptions options) : max_wait_(options.max_wait) {
  using detail::require;
  require(options.limit >= 1, "rate_limiter.limit must be at least 1");
  require(options.per > Duration::zero(), "rate_limiter.per must be positive");
  require(options.burst >= 1 && options.burst <= options.limit,
          "rate_limiter.burst must be from 1 to rate_limiter.limit");
  require(options.max_wait >= Duration::zero(), "rate_limiter.max_wait must not be negative");
  // Rounded up, so that the pace is never above the limit.
  interval_ = (options.per - Duration(1)) / options.limit + Duration(1);
  slack_ = interval_ * (options.burst - 1);
}

std::optional<Moment> RateLimiter::reserve(Moment now, Moment latest) {
  return reserve_by(now, std::min(latest, later(now, max_wait_)));
}

std::optional<Moment> RateLimiter::reserve_by(Moment now, Moment latest) {
  const std::lock_guard lock(mutex_);
  const Moment paced = std::max(paced_, now);
  const Moment start = paced <= later(now, slack_) ? now : paced - slack_;
  if (start > latest) return std::nullopt;
  paced_ = later(paced, interval_);
  return start;
}

}  // namespace brownout::resilience
