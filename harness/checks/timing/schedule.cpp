#include "harness/checks/timing/schedule.hpp"

#include <algorithm>
#include <cmath>

namespace brownout {
namespace {

/// A policy that names no cap has this one, so a client that levels off there or later is not wrong.
constexpr Duration usual_cap = std::chrono::seconds{60};

Duration scaled(Duration span, double factor) {
  return span == Duration::zero() ? span : from_seconds(to_seconds(span) * factor);
}

Duration nominal_wait(const ExpectedRetry& retry, double factor, int place, Duration cap) {
  return std::min(scaled(*retry.base, std::pow(factor, place)), cap);
}

Band decorrelated_band(const ExpectedRetry& retry, const Chain& chain, const Gap& gap, Duration allowance) {
  const Duration cap = retry.max.value_or(forever);
  const Duration last = &gap == chain.gaps.data() ? *retry.base : (&gap - 1)->length + allowance;
  Duration high = scaled(std::max(last, *retry.base), 3);
  if (gap.earliest_place != gap.latest_place)
    high = std::max(high, nominal_wait(retry, 3, gap.latest_place + 1, cap));
  return {std::min(*retry.base, cap), std::min(high, cap)};
}

}  // namespace

std::optional<Band> band_of(const ExpectedRetry& retry, const Chain& chain, const Gap& gap,
                            Duration allowance) {
  if (gap.hinted) return std::nullopt;
  const ExpectedJitter jitter = retry.jitter.value_or(ExpectedJitter{});
  if (!retry.base || !retry.jitter) {
    return retry.max ? std::optional(Band{{}, scaled(*retry.max, std::max(jitter.high, 1.0))}) : std::nullopt;
  }
  if (jitter.kind == ExpectedJitter::Kind::decorrelated)
    return decorrelated_band(retry, chain, gap, allowance);
  const Duration least = nominal_wait(retry, retry.factor.value_or(1), gap.earliest_place,
                                      retry.max.value_or(std::max(usual_cap, *retry.base)));
  const Duration cap = retry.max.value_or(forever);
  const Duration greatest = retry.factor || gap.latest_place == 0
                                ? nominal_wait(retry, retry.factor.value_or(1), gap.latest_place, cap)
                                : cap;
  return Band{scaled(least, jitter.low), greatest == forever ? forever : scaled(greatest, jitter.high)};
}

}  // namespace brownout
