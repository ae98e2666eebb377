#pragma once

#include "harness/run/suite.hpp"

namespace brownout {

/// Runs a scenario that has no faults, to learn what its subject calls. Throws BadInput, with the subject's
/// output and then `advice`, unless it passes.
ScenarioResult run_healthy(const Scenario& scenario, const RunOptions& options, std::string_view advice);

}  // namespace brownout
