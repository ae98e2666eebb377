#include "harness/policy/curve.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

namespace brownout {
namespace {

using Waits = std::span<const double>;

double mean_of(Waits waits) {
  return std::accumulate(waits.begin(), waits.end(), 0.0) / static_cast<double>(waits.size());
}

bool is_level(Waits waits, Tolerance tolerance) {
  const double mean = mean_of(waits);
  return std::ranges::all_of(waits, [&](double wait) { return tolerance.allows(wait, mean); });
}

/// A straight line through the waits, or through their logarithms.
struct Growth {
  Growth(Waits waits, bool is_exponential) : exponential(is_exponential) {
    std::vector<double> values(waits.begin(), waits.end());
    if (exponential)
      std::ranges::transform(values, values.begin(),
                             [](double wait) { return std::log(std::max(wait, 1e-3)); });
    const double middle = static_cast<double>(values.size() - 1) / 2;
    double squares = 0;
    for (std::size_t i = 0; i < values.size(); ++i) {
      const double offset = static_cast<double>(i) - middle;
      slope += offset * values[i];
      squares += offset * offset;
    }
    slope /= squares;
    start = mean_of(values) - slope * middle;
  }

  double at(std::size_t place) const {
    const double value = start + slope * static_cast<double>(place);
    return exponential ? std::exp(value) : value;
  }

  /// The greatest error as a share of its tolerance, so that up to 1 is a fit.
  double misfit(Waits waits, std::optional<double> cap, Tolerance tolerance) const {
    double worst = slope > 0 ? 0 : 2;
    for (std::size_t i = 0; i < waits.size(); ++i) {
      const double expected = std::min(at(i), cap.value_or(at(i)));
      worst = std::max(
          worst, std::abs(waits[i] - expected) / (tolerance.seconds + tolerance.share * std::abs(expected)));
    }
    return worst;
  }

  bool exponential;
  double start = 0;
  double slope = 0;
};

/// The first `growing` waits grow, and the rest are at the cap.
std::optional<FittedCurve> fit_growth(Waits waits, std::size_t growing, Tolerance tolerance) {
  const auto cap = growing < waits.size() ? std::optional(mean_of(waits.subspan(growing))) : std::nullopt;
  const Growth line(waits.first(growing), false);
  const Growth power(waits.first(growing), true);
  const double line_misfit = line.misfit(waits, cap, tolerance);
  const double power_misfit = power.misfit(waits, cap, tolerance);
  if (std::min(line_misfit, power_misfit) > 1) return std::nullopt;
  FittedCurve curve{
      .base = roundest(power.at(0), tolerance),
      .factor = roundest(std::exp(power.slope), {0, tolerance.share + tolerance.seconds / power.at(0)})};
  if (cap) curve.cap = roundest(*cap, tolerance);
  const auto wins = [&](double misfit, double rival) {
    return rival > 1 || (growing > 2 && rival > 3 * misfit);
  };
  if (wins(line_misfit, power_misfit))
    return FittedCurve{Curve::linear, roundest(line.at(0), tolerance), std::nullopt, curve.cap};
  if (wins(power_misfit, line_misfit)) curve.shape = Curve::exponential;
  return curve;
}

}  // namespace

bool Tolerance::allows(double measured, double expected) const {
  return std::abs(measured - expected) <= seconds + share * expected;
}

double roundest(double measured, Tolerance tolerance) {
  // The whole tolerance would turn 1.5 into 2 as soon as a fit is loose.
  const Tolerance near{std::min(tolerance.seconds, measured / 5), tolerance.share / 2};
  if (measured <= 0) return 0;
  const double magnitude = std::pow(10, std::floor(std::log10(measured)));
  for (const double step : {1.0, 0.5, 0.25, 0.1, 0.05, 0.01}) {
    const double round = std::round(std::round(measured / (magnitude * step)) * magnitude * step * 1e6) / 1e6;
    if (near.allows(measured, round)) return round;
  }
  return measured;
}

FittedCurve fit_curve(const std::vector<double>& waits, Tolerance tolerance) {
  if (waits.size() == 1) return {.base = roundest(waits.front(), tolerance)};
  if (is_level(waits, tolerance)) return {Curve::constant, roundest(mean_of(waits), tolerance), 1.0};
  for (auto growing = waits.size(); growing >= 2; --growing) {
    // Any three rising waits are two that grow and one at a cap.
    if (growing == 2 && waits.size() == 3) break;
    if (auto curve = fit_growth(waits, growing, tolerance)) return *curve;
  }
  return {};
}

}  // namespace brownout
