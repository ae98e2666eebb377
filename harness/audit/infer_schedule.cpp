#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "harness/audit/curve.hpp"
#include "harness/audit/inference.hpp"
#include "harness/checks/evidence.hpp"
#include "harness/checks/timing/spread.hpp"

namespace brownout {
namespace {

using namespace std::chrono_literals;
using Spreads = std::span<const Spread>;

/// A wait shorter than this is the client's own work, and no wait.
constexpr Duration at_once = 30ms;
constexpr int fewest_for_jitter = 5;

/// The places before the waits level off.
Spreads below_the_cap(Spreads places, Duration allowance) {
  const auto top = std::ranges::max(places, {}, &Spread::greatest).greatest;
  const auto at_top = [&](const Spread& place) { return place.greatest + allowance >= top; };
  const auto first = std::ranges::find_if(places, at_top);
  return first + 1 == places.end() ? places : Spreads(places.begin(), first);
}

/// Only full jitter reaches down towards no wait at all, and it does so at every place below the cap.
bool is_full_jitter(Spreads places, Duration allowance) {
  const auto too_narrow = [&](const Spread& place) {
    const double share = to_seconds(place.greatest - place.least + at_once) / to_seconds(place.greatest);
    return std::pow(share, place.count - 1) < 1e-4;
  };
  return std::ranges::min(places, {}, &Spread::least).least * 100 < places.front().greatest * 32 &&
         std::ranges::none_of(below_the_cap(places, allowance), too_narrow);
}

Jitter kind_of_jitter(Spreads places, Duration allowance) {
  const auto longest = std::ranges::max(places, {}, &Spread::median).median;
  if (longest < at_once) return Jitter::none;
  if (places.front().count < fewest_for_jitter) return Jitter::unknown;
  if (std::ranges::all_of(places, [&](const Spread& place) { return place.range <= allowance / 3; })) {
    return longest > allowance ? Jitter::none : Jitter::unknown;
  }
  return is_full_jitter(places, allowance) ? Jitter::full : Jitter::partial;
}

/// The attempts of an inner loop whose schedule starts again several times, or 0.
std::size_t inner_attempts(Spreads places, Duration allowance) {
  const auto attempts = places.size() + 1;
  const auto overlap = [&](const Spread& a, const Spread& b) {
    return a.least <= b.greatest + allowance && b.least <= a.greatest + allowance;
  };
  const auto falls = [&](const Spread& a, const Spread& b) {
    return b.greatest + allowance < a.greatest && b.median * 3 < a.median * 2;
  };
  for (std::size_t inner = 2; inner * 2 <= attempts; ++inner) {
    bool repeats = attempts % inner == 0;
    for (std::size_t i = inner; repeats && i < places.size(); ++i) {
      const Spread& first = places[i % inner];
      repeats = i % inner == inner - 1 || (overlap(places[i], first) && !falls(places[i], first));
    }
    if (repeats && (falls(places[inner - 2], places[inner - 1]) || falls(places[inner - 1], places[inner]) ||
                    falls(places[inner - 2], places[inner])))
      return inner;
  }
  return 0;
}

/// Jitter that is added, and not multiplied, leaves the curve on the lower edge. It drowns first waits that
/// are far shorter than itself, so the base is then worked back from the later ones.
FittedCurve curve_under_added_jitter(Spreads places) {
  const Tolerance tolerance{0.03, 0.12};
  const Duration width = places.front().greatest - places.front().least;
  std::vector<double> edges;
  for (const Spread& place : places) {
    // The least of n even draws lies one step of their spacing above the edge.
    const Duration edge = place.least - (place.greatest - place.least) / std::max(place.count - 1, 1);
    if (!edges.empty() || edge * 3 > width * 2) edges.push_back(to_seconds(edge));
  }
  if (edges.size() == places.size()) return fit_curve(edges, tolerance);
  FittedCurve curve = edges.empty() ? FittedCurve{} : fit_curve(edges, tolerance);
  if (curve.shape != Curve::exponential) return {.cap = curve.cap};
  curve.base = roundest(*curve.base / std::pow(*curve.factor, places.size() - edges.size()), tolerance);
  return curve;
}

FittedCurve curve_through(Spreads places, Jitter jitter, Duration allowance) {
  const auto fit = [&](Duration Spread::* edge, Tolerance tolerance) {
    std::vector<double> waits;
    for (const Spread& place : places) waits.push_back(to_seconds(place.*edge));
    return fit_curve(waits, tolerance);
  };
  // TimerNoise only adds, so without jitter the shortest wait is the truest.
  if (jitter == Jitter::none || jitter == Jitter::unknown) return fit(&Spread::least, {0.025, 0.02});
  if (jitter == Jitter::full) return fit(&Spread::greatest, {0.03, 0.25});
  const Spreads growing = below_the_cap(places, allowance);
  const bool added = growing.size() > 2 && growing.back().range < growing.front().range * 2 &&
                     growing.back().median > growing.front().median * 2;
  return added ? curve_under_added_jitter(places) : fit(&Spread::greatest, {0.03, 0.12});
}

/// The keys that hold the client to its schedule, with a range of jitter that its later runs will keep to.
std::string schedule_keys(const FittedCurve& curve, Spreads places, Jitter jitter, Duration allowance) {
  const bool jittered = jitter == Jitter::full || jitter == Jitter::partial;
  const auto* vague = jittered ? R"(, jitter = "some")" : "";
  if (!curve.base || jitter == Jitter::unknown || (!curve.factor && places.size() > 1)) return vague;
  double low = 1;
  double high = 1;
  for (std::size_t i = 0; i < places.size(); ++i) {
    const double nominal = std::min(*curve.base * std::pow(curve.factor.value_or(1), i),
                                    curve.cap.value_or(to_seconds(forever)));
    if (!jittered && std::chrono::abs(places[i].median - from_seconds(nominal)) > allowance / 2) return vague;
    low = std::min(low, to_seconds(places[i].least) / nominal);
    high = std::max(high, to_seconds(places[i].greatest) / nominal);
  }
  // A range of factors that held jitter far longer than the wait would hold nearly any schedule.
  if (high > 3) return vague;
  const double margin = (high - low) * 8 / static_cast<double>(places.size() * places.front().count + 8);
  std::string keys = fmt::format(R"(, base = "{}s")", *curve.base);
  if (curve.factor) keys += fmt::format(", factor = {}", *curve.factor);
  if (curve.cap) keys += fmt::format(R"(, max = "{}s")", *curve.cap);
  if (!jittered) return keys + R"(, jitter = "none")";
  return keys + fmt::format(", jitter = [{}, {}]", std::max(std::floor((low - margin) * 20) / 20, 0.0),
                            std::ceil((high + margin) * 20) / 20);
}

void describe_waits(Spreads places, Duration allowance, ObservedPolicy& policy) {
  const auto inner = policy.attempts_exact ? inner_attempts(places, allowance) : 0;
  if (inner > 0) {
    policy.nested = {*policy.attempts / static_cast<int>(inner), static_cast<int>(inner)};
    places = places.first(inner - 1);
  }
  const auto all = places.size();
  const Duration first_wait = all == 0 ? Duration::zero() : places.front().least;
  while (!places.empty() && places.front().median < at_once) places = places.subspan(1);
  if (places.empty()) {
    policy.curve = Curve::none;
    policy.jitter = Jitter::none;
    return;
  }
  policy.jitter = kind_of_jitter(places, allowance);
  const FittedCurve curve = curve_through(places, policy.jitter, allowance);
  policy.curve = curve.shape;
  if (curve.base) policy.base = from_seconds(*curve.base);
  if (curve.shape == Curve::exponential) {
    policy.factor = curve.factor;
    // First waits too short to fit a curve to may still lie on it.
    const Duration earlier = from_seconds(*curve.base / std::pow(*curve.factor, all - places.size()));
    if (std::chrono::abs(first_wait - earlier) < earlier / 2) policy.base = earlier;
  }
  if (curve.cap) policy.cap = from_seconds(*curve.cap);
  // A first retry at once, or a schedule that starts again, cannot be written as base and factor.
  policy.expect_block += schedule_keys(inner == 0 && places.size() == all ? curve : FittedCurve{}, places,
                                       policy.jitter, allowance);
}

}  // namespace

ObservedPolicy infer_schedule(const History& history) {
  constexpr std::size_t most_places = 100;
  const Expectations nothing;
  const Evidence evidence(history, nothing);
  ObservedPolicy policy;
  std::vector<std::vector<Duration>> waits;
  for (const auto& run : evidence.runs) {
    if (run.chains.empty() || run.run.calls.empty()) continue;
    const Chain& chain = run.chains.front();
    const auto ending = run.run.calls.front().ending;
    const bool gave_up =
        (ending == CallEnding::finished || ending == CallEnding::crashed) && !run.run.cut_short;
    policy.attempts_exact =
        gave_up && (!policy.attempts || (policy.attempts_exact && policy.attempts == chain.own_attempts));
    policy.attempts = std::max(policy.attempts.value_or(0), chain.own_attempts);
    waits.resize(std::clamp(chain.gaps.size(), waits.size(), most_places));
    for (std::size_t i = 0; i < std::min(chain.gaps.size(), most_places); ++i)
      waits[i].push_back(chain.gaps[i].length);
  }
  if (policy.attempts_exact) policy.expect_block = fmt::format(", attempts = {}", *policy.attempts);
  if (policy.attempts == 1) {
    policy.curve = Curve::none;
    policy.jitter = Jitter::none;
  }
  std::vector<Spread> places(waits.begin(), waits.end());
  for (const Spread& place : places) policy.gaps.push_back({place.least, place.greatest});
  // The last retries before a deadline are made by too few of the clients to show a range.
  while (places.size() > 1 && places.back().count * 2 < places.front().count) places.pop_back();
  if (!places.empty()) describe_waits(places, history.allowance, policy);
  policy.expect_block.erase(0, 2);
  return policy;
}

}  // namespace brownout
