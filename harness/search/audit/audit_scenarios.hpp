#pragma once

#include "harness/scenario/scenario.hpp"
#include "harness/search/audit/targets.hpp"

namespace brownout {

/// The general scenarios that suit the program. Then, for each chosen request and each fault that fits it,
/// one in which a single attempt meets the fault and one in which all do.
std::vector<Scenario> audit_scenarios(const Scenario& healthy, const Targets& targets,
                                      const std::vector<Injection>& unaimed);

}  // namespace brownout
