#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "harness/checks/evidence/run_evidence.hpp"
#include "harness/checks/timing/spread.hpp"
#include "harness/policy/curve.hpp"
#include "harness/policy/grpc_policy.hpp"
#include "harness/policy/inference.hpp"
#include "harness/policy/jittered_curve.hpp"

namespace brownout {
namespace {

using namespace std::chrono_literals;
using Spreads = std::span<const Spread>;

/// A wait shorter than this is the client's own work, and no wait.
constexpr Duration at_once = 30ms;
constexpr int fewest_for_jitter = 5;

bool is_often_a_wait(const Spread& place) { return place.sorted[place.sorted.size() * 3 / 4] > 8ms; }

bool is_often_long(const Spread& place) { return place.sorted[place.sorted.size() * 3 / 4] >= 2 * at_once; }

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

/// Waits of a few dozen milliseconds are within the allowance. Only the last is long enough to show its
/// range.
Jitter kind_of_short_jitter(const Spread& last) {
  if (last.count < fewest_for_jitter) return Jitter::unknown;
  if (last.range > 12ms && last.range > last.least) return Jitter::full;
  return last.range < 4ms ? Jitter::none : Jitter::unknown;
}

Jitter kind_of_jitter(Spreads places, Duration allowance) {
  const auto longest = std::ranges::max(places, {}, &Spread::median).median;
  if (longest < at_once * 3 / 2) return kind_of_short_jitter(places.back());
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

JitteredFit curve_through(Spreads places, Jitter jitter, Duration allowance) {
  std::vector<std::vector<double>> waits;
  std::vector<double> shortest;
  for (const Spread& place : places) {
    std::ranges::transform(place.sorted, std::back_inserter(waits.emplace_back()), to_seconds);
    shortest.push_back(to_seconds(place.least));
  }
  // Noise only adds, so without jitter the shortest wait is the truest.
  if (jitter == Jitter::none || jitter == Jitter::unknown)
    return {fit_curve(shortest, {0.025, 0.02}), jitter == Jitter::none};
  if (places.size() == 1) return {fit_curve({waits[0].back()}, {0.03, 0.12}), true};
  const Spreads growing = below_the_cap(places, allowance);
  const auto width = [](const Spread& place) { return place.greatest - place.least; };
  const bool added = jitter == Jitter::partial && growing.size() > 2 &&
                     width(growing.back()) * 2 < width(growing.front()) * 3 &&
                     growing.back().median > growing.front().median * 2;
  if (added) return {curve_under_added_jitter(places), true};
  const Duration noise = std::clamp<Duration>(std::min(allowance / 4, places.front().median / 2), 1ms, 50ms);
  return fit_jittered_curve(waits, to_seconds(noise));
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

/// Gives whether more waits would tell more. `sleeps_at_first`: it was seen asleep before first retries.
bool describe_waits(Spreads places, Duration allowance, bool sleeps_at_first, ObservedPolicy& policy) {
  const auto inner = policy.attempts_exact ? inner_attempts(places, allowance) : 0;
  if (inner > 0) {
    policy.nested = {*policy.attempts / static_cast<int>(inner), static_cast<int>(inner)};
    places = places.first(inner - 1);
  }
  const auto all = places.size();
  const Duration first_wait = all == 0 ? Duration::zero() : places.front().least;
  // Full jitter from 25 ms is a schedule, although most of its first waits are shorter than our own noise.
  const bool starts_short =
      all > 0 && (sleeps_at_first || (is_often_a_wait(places.front()) && is_often_long(places.back()) &&
                                      kind_of_jitter(places, allowance) == Jitter::full));
  // Few such waits can look like none at all.
  constexpr int enough_short_waits = 36;
  const auto may_be_short = [](const Spread& place) {
    return place.median < at_once && is_often_a_wait(place) && place.count < enough_short_waits;
  };
  const bool wants_more = !starts_short && std::ranges::any_of(places, may_be_short) &&
                          std::ranges::max(places, {}, &Spread::greatest).greatest > at_once;
  while (!starts_short && !places.empty() && places.front().median < at_once) places = places.subspan(1);
  if (places.empty()) {
    policy.curve = Curve::none;
    policy.jitter = Jitter::none;
    return wants_more;
  }
  policy.jitter = kind_of_jitter(places, allowance);
  const auto [curve, is_certain] = curve_through(places, policy.jitter, allowance);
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
  return !is_certain || wants_more;
}

/// Warp skips time only while the client sleeps, so unlike a gap's length this cannot be its work or noise.
bool was_asleep_in(const Gap& gap) {
  return gap.after->skipped - gap.before->skipped > gap.before->end - gap.before->start + 2ms;
}

struct ReadSchedule {
  ObservedPolicy policy;
  bool unclear = false;
};

ReadSchedule read_waits(const History& history) {
  constexpr std::size_t most_places = 100;
  ObservedPolicy policy;
  std::vector<std::vector<Duration>> waits;
  int first_sleeps = 0;
  for (const Run& observed : history.runs) {
    const RunEvidence run(observed, 1, history.allowance);
    const auto failed =
        std::ranges::find_if(run.chains, [](const Chain& chain) { return chain.first().failed; });
    if (failed == run.chains.end() || failed->ambiguous || run.run.calls.empty()) continue;
    const Chain& chain = *failed;
    const auto ending = run.run.calls.front().ending;
    const bool gave_up =
        (ending == CallEnding::finished || ending == CallEnding::crashed) && !run.run.cut_short;
    policy.attempts_exact =
        gave_up && (!policy.attempts || (policy.attempts_exact && policy.attempts == chain.own_attempts));
    policy.attempts = std::max(policy.attempts.value_or(0), chain.own_attempts);
    first_sleeps += !chain.gaps.empty() && was_asleep_in(chain.gaps.front()) ? 1 : 0;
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
  const bool unclear = !places.empty() && describe_waits(places, history.allowance,
                                                         first_sleeps * 3 > places.front().count, policy);
  policy.expect_block.erase(0, 2);
  return {std::move(policy), unclear};
}

}  // namespace

ObservedPolicy infer_schedule(const History& history) { return read_waits(history).policy; }

bool schedule_is_unclear(const History& history) {
  // Waits too short to tell jitter from noise stay so.
  constexpr std::size_t most_runs_for_jitter = 48;
  // Enough to tell a backoff of 1.5 from one of 1.6, under jitter of a fifth.
  constexpr std::size_t runs_for_service_config = 36;
  if (has_channel_retries(history)) return history.runs.size() < runs_for_service_config;
  const auto [policy, unclear] = read_waits(history);
  return unclear && (policy.jitter != Jitter::unknown || history.runs.size() < most_runs_for_jitter);
}

}  // namespace brownout
