#pragma once

#include "core/model/results.hpp"
#include "core/secrets/secrets.hpp"
#include "harness/files/run_files.hpp"
#include "harness/scenario/scenario.hpp"

namespace brownout {

/// Shows the result to each of the scenario's own checks, and adds what they say. They run among the
/// `files` of its last run, if there are any.
void add_user_checks(const Scenario& scenario, const Secrets& secrets, const RunFiles* files,
                     ScenarioResult& result);

}  // namespace brownout
