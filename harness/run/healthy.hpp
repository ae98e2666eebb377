#pragma once

#include "harness/lab/reference_runs.hpp"
#include "harness/run/suite.hpp"

namespace brownout {

/// What a search starts from.
struct Healthy {
  std::shared_ptr<ReferenceRuns> references;
  ScenarioResult result;  ///< of the first run
  Secrets secrets;        ///< of the scenario, and of those runs
};

/// Makes the reference of a scenario that has no faults, and judges its runs. Throws BadInput, with the
/// subject's output and then `advice`, unless both pass and do the same work.
Healthy run_healthy(const Scenario& scenario, Lab& lab, const std::string& reproduce,
                    std::string_view advice);

}  // namespace brownout
