#pragma once

#include <vector>

#include "harness/audit/targets.hpp"
#include "harness/scenario/scenario.hpp"

namespace brownout {

/// For each chosen request and each fault that fits it, a scenario in which one attempt meets the fault and
/// one in which all do. With `only_request`, those are left out that the catalogue's files have already.
std::vector<Scenario> aimed_scenarios(const Scenario& healthy, const Targets& targets, bool only_request);

}  // namespace brownout
