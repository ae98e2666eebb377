#pragma once

#include <chrono>
#include <string>

namespace brownout {

/// A span of scenario time, or a moment as the span since the start of its run.
using Duration = std::chrono::nanoseconds;

/// Longer than any run, yet safe to add to.
inline constexpr Duration forever = std::chrono::hours{24 * 365 * 100};

inline double to_seconds(Duration span) { return std::chrono::duration<double>(span).count(); }
inline double to_milliseconds(Duration span) {
  return std::chrono::duration<double, std::milli>(span).count();
}

/// Saturates at `forever`, either way.
Duration from_seconds(double seconds);

/// For people: "40 ms", "0.25 s", "2 s", "1023 s".
std::string format_duration(Duration span);

}  // namespace brownout
