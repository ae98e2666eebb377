#pragma once

#include <string>
#include <vector>

#include "core/model/results.hpp"
#include "harness/run/run.hpp"

namespace brownout {

/// Judges and scores a scenario's runs, with the user's own checks too. No credential is left in the result.
ScenarioResult verdict_on(const Scenario& scenario, std::vector<RunRecord> records, std::uint64_t seed,
                          const std::string& reproduce);

}  // namespace brownout
