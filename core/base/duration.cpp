#include "core/base/duration.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

namespace brownout {

Duration from_seconds(double seconds) {
  const double bound = to_seconds(forever);
  return Duration{std::llround(std::clamp(seconds, -bound, bound) * 1e9)};
}

std::string format_duration(Duration span) {
  const double seconds = to_seconds(span);
  if (span == Duration::zero()) return "0 s";
  if (std::abs(seconds) < 0.0995) return fmt::format("{:.2g} ms", seconds * 1000);
  const double steps = std::abs(seconds) < 100 ? 100 : 10;
  return fmt::format("{} s", std::round(seconds * steps) / steps);
}

}  // namespace brownout
