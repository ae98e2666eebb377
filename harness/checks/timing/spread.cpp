#include "harness/checks/timing/spread.hpp"

#include <algorithm>
#include <cmath>

namespace brownout {

Spread::Spread(std::vector<Duration> waits) : count(static_cast<int>(waits.size())), kept(count - count / 4) {
  std::ranges::sort(waits);
  least = waits.front();
  median = waits[waits.size() / 2];
  greatest = waits.back();
  range = waits[kept - 1] - least;
  sorted = std::move(waits);
}

double Spread::chance_within(Duration width) const {
  if (range >= width) return 1;
  if (range == Duration::zero()) return kept > 1 ? 0 : 1;
  // The lowest k of n even draws span at most a share p as often as k - 1 or more of n fall below p.
  const double share = to_seconds(range) / to_seconds(width);
  double log_term = count * std::log(share);
  double chance = 0;
  for (int below = count; below >= kept - 1 && below > 0; --below) {
    chance += std::exp(log_term);
    log_term += std::log(below * (1 - share)) - std::log((count - below + 1) * share);
  }
  return std::min(chance, 1.0);
}

}  // namespace brownout
