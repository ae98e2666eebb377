#pragma once

#include "harness/run/scenario_runs.hpp"

// In both, `runs` may be null.

namespace brownout {

/// Adds why a scenario in which nothing fails has still shown nothing, or less than it seems to.
void note_what_was_not_shown(const Scenario& scenario, const std::vector<Trace>& traces,
                             const ScenarioRuns* runs, ScenarioResult& result);

/// A refusal leaves no trace, so a further run has to show whether the subject met it.
void note_unmet_refusals(const Scenario& scenario, const ScenarioRuns* runs, ScenarioResult& result);

}  // namespace brownout
