#include "harness/policy/jittered_curve.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace brownout {
namespace {

using Places = std::vector<std::vector<double>>;

struct Candidate {
  Curve shape = Curve::constant;
  std::vector<double> nominal;  ///< as multiples of the first
  bool capped = false;
  double likelihood = 0;  ///< its logarithm
  double top = 0;         ///< of the first wait's range
};

std::vector<Candidate> usual_schedules(std::size_t places) {
  std::vector<Candidate> all{{Curve::constant, std::vector<double>(places, 1)}};
  const auto add = [&](Curve shape, auto nominal_at) {
    Candidate uncapped{shape};
    for (std::size_t place = 0; place < places; ++place)
      uncapped.nominal.push_back(nominal_at(static_cast<double>(place)));
    all.push_back(uncapped);
    constexpr double step = 1.05;
    constexpr int most_steps = 250;
    for (int steps = 0; places > 3 && steps < most_steps; ++steps) {
      const double cap = uncapped.nominal[2] * std::pow(step, steps);
      if (cap * step >= uncapped.nominal.back()) break;
      Candidate& capped = all.emplace_back(Candidate{shape, uncapped.nominal, true});
      for (double& wait : capped.nominal) wait = std::min(wait, cap);
    }
  };
  add(Curve::linear, [](double place) { return place + 1; });
  for (const double factor : {1.25, 1.5, 1.6, 2.0, 2.5, 3.0, 4.0, 5.0, 10.0})
    add(Curve::exponential, [&](double place) { return std::pow(factor, place); });
  return all;
}

void rate(Candidate& candidate, const Places& waits, double noise) {
  constexpr double price_of_a_cap = 4;
  double low = std::numeric_limits<double>::max();
  double high = 0;
  double count = 0;
  for (std::size_t place = 0; place < waits.size(); ++place) {
    const auto [least, greatest] = std::ranges::minmax(waits[place]);
    low = std::min(low, least / candidate.nominal[place]);
    high = std::max(high, (greatest - noise) / candidate.nominal[place]);
    count += static_cast<double>(waits[place].size());
  }
  const double width = std::max(high - low, 0.0);
  candidate.top = high + width / count + noise / candidate.nominal.back();
  candidate.likelihood = candidate.capped ? -price_of_a_cap : 0;
  for (std::size_t place = 0; place < waits.size(); ++place)
    candidate.likelihood -=
        static_cast<double>(waits[place].size()) * std::log(width * candidate.nominal[place] + noise);
}

double likelihood_of_own_ranges(const Places& waits, double noise) {
  double likelihood = 0;
  for (const auto& place : waits) {
    const auto [least, greatest] = std::ranges::minmax(place);
    likelihood -= static_cast<double>(place.size()) * std::log(std::max(greatest - least, noise));
  }
  return likelihood;
}

}  // namespace

JitteredFit fit_jittered_curve(const Places& waits, double noise) {
  // As natural logarithms of ratios of likelihood.
  constexpr double enough_to_name = 5;
  constexpr double certain = 10;
  std::vector<Candidate> candidates = usual_schedules(waits.size());
  for (Candidate& candidate : candidates) rate(candidate, waits, noise);
  const Candidate& best = *std::ranges::max_element(candidates, {}, &Candidate::likelihood);
  double rival = std::numeric_limits<double>::lowest();
  for (const Candidate& candidate : candidates) {
    if (candidate.shape != best.shape) rival = std::max(rival, candidate.likelihood);
  }
  // A range of its own for each place always fits a little better, but not this much.
  const double misfit = likelihood_of_own_ranges(waits, noise) - best.likelihood;
  // The noise is only guessed, which costs each wait a little too.
  const auto count = static_cast<double>(waits.size() * waits.front().size());
  if (misfit > 3 * static_cast<double>(waits.size()) + 12 + count / 10) return {.is_certain = true};
  const double lead = best.likelihood - rival;
  FittedCurve curve{.base = roundest(best.top, {0.003, 0.15})};
  // Any two waits that grow fit both shapes.
  const bool can_be_named = waits.size() > 2 || best.shape == Curve::constant;
  if (!can_be_named) curve.factor = best.nominal[1];
  if (lead < enough_to_name || !can_be_named) return {curve, !can_be_named};
  curve.shape = best.shape;
  if (best.shape != Curve::linear) curve.factor = best.nominal[1];
  if (best.capped) curve.cap = roundest(best.top * best.nominal.back(), {0.003, 0.15});
  return {curve, lead >= certain};
}

}  // namespace brownout
