#pragma once

#include <vector>

#include "core/model/results.hpp"

namespace brownout {

/// What became of the scenarios of a baseline. Each of them is in one of these lists.
struct Pairing {
  using Scenarios = std::vector<const ScenarioResult*>;
  Scenarios continued;  ///< for each scenario of the results; null for one that is new
  Scenarios vanished;   ///< gone from a folder or an audit that was run
  Scenarios missing;    ///< gone, but nothing says that this run should have had them
  Scenarios not_run;
};

/// By their files, or else by their names, so that a file may be moved or a scenario renamed, and the
/// baseline may come from another checkout.
Pairing pair_scenarios(const Results& baseline, const Results& results);

}  // namespace brownout
