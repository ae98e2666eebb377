#pragma once

#include "harness/run/reference_runs.hpp"
#include "harness/run/suite.hpp"

namespace brownout {

/// Makes the reference of a scenario that has no faults, and judges its runs. Throws BadInput, with the
/// subject's output and then `advice`, unless both pass. Gives the result of the first.
ScenarioResult run_healthy(const Scenario& scenario, ReferenceRuns& references, const RunOptions& options,
                           std::string_view advice);

}  // namespace brownout
