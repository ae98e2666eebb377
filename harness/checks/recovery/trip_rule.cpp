#include "harness/checks/recovery/trip_rule.hpp"

#include <fmt/format.h>

#include "core/base/strings.hpp"

namespace brownout {

void TripRule::Window::add(Duration at, bool is_failure, Duration length) {
  results.emplace_back(at, is_failure);
  failed += is_failure ? 1 : 0;
  for (; results.front().first < at - length; results.pop_front()) failed -= results.front().second ? 1 : 0;
}

void TripRule::add(Duration at, bool failed) {
  streak_ = failed ? streak_ + 1 : 0;
  if (!breaker_.ratio) return;
  narrow_.add(at, failed, *breaker_.window / 10 * 9);
  wide_.add(at, failed, *breaker_.window / 10 * 11);
}

void TripRule::reset() {
  streak_ = 0;
  narrow_ = wide_ = {};
}

bool TripRule::must_open() const {
  if (!breaker_.ratio) return streak_ >= *breaker_.after;
  // Some libraries open at the ratio, and others only above it.
  const auto is_over = [&](const Window& window) {
    const auto calls = std::ssize(window.results);
    return calls >= breaker_.min_calls &&
           (window.failed == calls || window.failed > *breaker_.ratio * static_cast<double>(calls));
  };
  return streak_ > 0 && is_over(narrow_) && is_over(wide_);
}

std::string TripRule::describe() const {
  if (!breaker_.ratio) return counted(*breaker_.after, "failure") + " in a row";
  return fmt::format("over {:g}% of the calls in {} had failed", *breaker_.ratio * 100,
                     format_duration(*breaker_.window));
}

}  // namespace brownout
