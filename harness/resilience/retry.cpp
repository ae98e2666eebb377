#include <algorithm>
#include <cmath>

#include <brownout/resilience/retry.hpp>

namespace brownout::resilience {
namespace {

double ticks_of(Duration duration) { return static_cast<double>(duration.count()); }

Duration saturated(double ticks) {
  if (ticks >= 0x1p63) return Duration::max();
  return ticks > 0 ? Duration(std::llround(ticks)) : Duration::zero();
}

bool names(std::string_view entry, const Error& error) {
  if (entry == name_of(error.kind) || entry == error.type) return true;
  if (error.status == 0) return false;
  return entry == std::to_string(error.status) || entry == std::to_string(error.status / 100) + "xx";
}

}  // namespace

Duration backoff(const Retry& retry, int n, Duration last_wait, double draw) {
  const double base = ticks_of(retry.base);
  if (retry.jitter.from_last_wait) {
    const double high = 3 * (n == 0 ? base : std::max(base, ticks_of(last_wait)));
    return std::min(saturated(base + (high - base) * draw), retry.max);
  }
  if (base == 0) return Duration::zero();  // the power may be infinite
  const double capped = std::min(base * std::pow(retry.factor, n), ticks_of(retry.max));
  return saturated(capped * (retry.jitter.low + (retry.jitter.high - retry.jitter.low) * draw));
}

bool covers(const Retry& retry, const Error& error) {
  if (error.kind == ErrorKind::cancelled) return false;
  if (retry.on.empty()) return error.kind == ErrorKind::transient || error.kind == ErrorKind::throttled;
  return std::ranges::any_of(retry.on, [&error](const std::string& entry) { return names(entry, error); });
}

}  // namespace brownout::resilience
