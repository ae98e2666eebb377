#pragma once

#include <string>
#include <vector>

#include "core/model/results.hpp"
#include "harness/gate/pairing.hpp"

namespace brownout {

/// Marks the failures that the baseline had too, and the checks that are fixed. Warns of what it cannot
/// compare.
void mark_known(const Results& baseline, const Pairing& pairing, Results& results);

/// Every failure must have its state by now.
std::vector<Change> changes_since(const Pairing& pairing, const Results& results);

/// Why these results cannot be a baseline; empty if they can.
std::string baseline_obstacle(const Results& results);

/// The results, with those scenarios of the baseline that were only not run this time.
Results updated_baseline(const Results& baseline, Results results);

/// Why the gate fails on tokens, if it does.
std::optional<std::string> token_growth_beyond(int percent, const Pairing& pairing, const Results& results);

}  // namespace brownout
