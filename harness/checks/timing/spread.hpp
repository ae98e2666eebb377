#pragma once

#include <vector>

#include "core/base/duration.hpp"

namespace brownout {

/// How far the waits at one place of a schedule differ between chains.
struct Spread {
  /// Timer noise only ever makes a wait longer, so the longest quarter is left out of `range`.
  explicit Spread(std::vector<Duration> waits);

  /// The chance that waits drawn evenly from a stretch of this width would lie as close together.
  double chance_within(Duration width) const;

  std::vector<Duration> sorted;
  int count = 0;
  int kept = 0;
  Duration least{};
  Duration median{};
  Duration greatest{};
  Duration range{};
};

}  // namespace brownout
