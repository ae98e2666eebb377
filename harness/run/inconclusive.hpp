#pragma once

#include <string>
#include <vector>

#include "harness/run/further_runs.hpp"
#include "harness/run/run.hpp"

namespace brownout {

/// Why a scenario in which nothing failed has still shown nothing.
std::vector<std::string> inconclusive_reasons(const Scenario& scenario, const std::vector<RunRecord>& records,
                                              const History& history);

/// A refusal leaves no trace, so a further run has to show whether the subject met it. `further` may be null.
void note_unmet_refusals(const Scenario& scenario, const FurtherRuns* further, ScenarioResult& result);

}  // namespace brownout
