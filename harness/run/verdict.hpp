#pragma once

#include "core/model/results.hpp"
#include "harness/run/scenario_runs.hpp"

namespace brownout {

/// Judges and scores a scenario's traces, with the user's own checks too. Without `runs`, doubts stay. No
/// credential is left in the result.
ScenarioResult verdict_on(const Scenario& scenario, std::vector<Trace> traces, const std::string& reproduce,
                          ScenarioRuns* runs = nullptr);

/// A suite may be large, and what only judging needs would stay to its end.
void drop_details(History& history);

}  // namespace brownout
