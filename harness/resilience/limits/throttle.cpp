#include <algorithm>

#include <brownout/resilience/throttle.hpp>

#include "require.hpp"

namespace brownout::resilience {

Throttle::Throttle(ThrottleOptions options) : options_(options), window_(options.window, 0) {
  using detail::require;
  require(options.factor >= 1 && options.factor <= 1000, "throttle.factor must be from 1 to 1000");
  require(options.window > Duration::zero(), "throttle.window must be positive");
  require(options.min_calls >= 1, "throttle.min_calls must be at least 1");
  require(options.most_refused >= 0 && options.most_refused <= 1,
          "throttle.most_refused must be from 0 to 1");
}

double Throttle::refusal_rate(Moment now) const {
  const std::lock_guard lock(mutex_);
  const detail::CallWindow::Totals totals = window_.totals(now);
  if (totals.calls < options_.min_calls) return 0;
  const auto calls = static_cast<double>(totals.calls);
  const auto accepted = static_cast<double>(totals.calls - totals.failed);
  return std::clamp((calls - options_.factor * accepted) / (calls + 1), 0.0, options_.most_refused);
}

void Throttle::record(bool accepted, Moment now) {
  const std::lock_guard lock(mutex_);
  window_.add(!accepted, false, now);
}

}  // namespace brownout::resilience
