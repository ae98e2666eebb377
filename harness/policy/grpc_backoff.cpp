#include "harness/policy/grpc_backoff.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>
#include <utility>

namespace brownout {
namespace {

/// What a client's own work and ours add to a wait, and what its timer may take off.
constexpr double late_by = 0.012;
constexpr double early_by = 0.002;

struct Bounds {
  double least = 0;
  double most = 0;

  bool holds(double value) const { return value >= least && value <= most; }
};

struct RoundNumber {
  double value = 0;
  double digits = 0;  ///< a last 5 counts as half of one
};

/// Those of up to two digits, and of three that end in 5. The roundest come first.
std::vector<RoundNumber> round_numbers_in(Bounds bounds) {
  std::vector<RoundNumber> found;
  for (int exponent = -5; exponent <= 3; ++exponent) {
    for (int number = 100; number < 1000; number += 5) {
      const double value = exponent < 0 ? number / std::pow(10, -exponent) : number * std::pow(10, exponent);
      const double digits = number % 100 == 0                      ? 1
                            : number % 50 == 0                     ? 1.5
                            : number % 10 == 0 || number % 25 == 0 ? 2
                                                                   : 2.5;
      if (bounds.holds(value)) found.push_back({value, digits});
    }
  }
  std::ranges::sort(found, {}, [&](const RoundNumber& one) {
    return std::pair(one.digits, std::abs(one.value * 2 - bounds.least - bounds.most));
  });
  return found;
}

/// Where the wait before jitter can lie, given these sorted waits and this range of jitter.
Bounds nominal_bounds(std::span<const double> waits, std::array<double, 2> jitter) {
  // A busy machine draws out a few waits by far, and shortens none.
  const std::size_t outliers = waits.size() / 12;
  const double shortest = waits.front() + early_by;
  const double longest = waits[waits.size() - 1 - outliers] - late_by;
  const auto count = static_cast<double>(waits.size());
  // Some libraries leave the first wait without jitter.
  const bool is_steady = count >= 8 && longest - shortest < shortest / 25;
  if (is_steady || jitter[0] == jitter[1]) return {std::min(longest, shortest - late_by), shortest};
  // So many draws do not all keep clear of an end of their range by more than this share of it.
  const double clear = (1 - std::pow(1e-4, 1 / count)) * (jitter[1] - jitter[0]);
  const double most = jitter[0] > 0 ? shortest / jitter[0] : std::numeric_limits<double>::max();
  return {std::max(longest / jitter[1], (shortest - late_by) / (jitter[0] + clear)),
          std::min(most, (waits.back() + early_by) / (jitter[1] - clear))};
}

/// The digits that a `max` takes to explain the waits from where they leave the curve. Infinite if none does.
double fit_max(std::span<const Bounds> places, GrpcBackoff& backoff) {
  const auto on_curve = [&](std::size_t place) {
    return backoff.initial * std::pow(*backoff.multiplier, place);
  };
  std::size_t place = 0;
  while (place < places.size() && places[place].holds(on_curve(place))) ++place;
  if (place == places.size()) return 0;
  Bounds level{on_curve(place - 1), on_curve(place)};
  for (const Bounds& later : places.subspan(place))
    level = {std::max(level.least, later.least), std::min(level.most, later.most)};
  const auto numbers = round_numbers_in(level);
  if (numbers.empty()) return std::numeric_limits<double>::infinity();
  backoff.max = numbers.front().value;
  return numbers.front().digits + 0.25;
}

std::optional<GrpcBackoff> roundest_backoff(std::span<const Bounds> places, std::array<double, 2> jitter) {
  std::optional<GrpcBackoff> best;
  double fewest_digits = std::numeric_limits<double>::infinity();
  for (const RoundNumber& initial : round_numbers_in(places.front())) {
    if (places.size() == 1) return GrpcBackoff{.initial = initial.value, .jitter = jitter};
    for (const RoundNumber& multiplier :
         round_numbers_in({places[1].least / initial.value, places[1].most / initial.value})) {
      GrpcBackoff backoff{initial.value, multiplier.value, std::nullopt, jitter};
      const double digits = initial.digits + multiplier.digits + fit_max(places, backoff);
      if (digits < std::exchange(fewest_digits, std::min(fewest_digits, digits))) best = backoff;
    }
  }
  return best;
}

}  // namespace

std::optional<GrpcBackoff> fit_grpc_backoff(std::vector<std::vector<double>> waits) {
  // A deadline lets only the short ones among the last waits end in a retry.
  while (!waits.empty() && (waits.back().empty() || waits.back().size() * 10 < waits.front().size() * 9))
    waits.pop_back();
  if (waits.empty() || std::ranges::any_of(waits, &std::vector<double>::empty)) return std::nullopt;
  for (auto& place : waits) std::ranges::sort(place);
  // None; that of the specification; and the one that it had at first.
  for (const auto jitter : {std::array{1.0, 1.0}, {0.8, 1.2}, {0.0, 1.0}}) {
    std::vector<Bounds> places;
    places.reserve(waits.size());
    for (const auto& place : waits) places.push_back(nominal_bounds(place, jitter));
    const auto spreads = [](const auto& place) {
      return place[place.size() - 1 - place.size() / 12] - place.front() > late_by;
    };
    if (jitter[0] == jitter[1] && std::ranges::any_of(waits, spreads)) continue;
    if (const auto backoff = roundest_backoff(places, jitter)) return backoff;
  }
  return std::nullopt;
}

double roundest_between(double least, double most) {
  const auto numbers = round_numbers_in({least, most});
  return numbers.empty() ? (least + most) / 2 : numbers.front().value;
}

}  // namespace brownout
