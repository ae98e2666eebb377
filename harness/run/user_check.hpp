#pragma once

#include "core/model/results.hpp"
#include "core/secrets/secrets.hpp"
#include "harness/scenario/scenario.hpp"

namespace brownout {

/// Shows the result to each of the scenario's own checks, and adds what they say.
void add_user_checks(const Scenario& scenario, const Secrets& secrets, ScenarioResult& result);

}  // namespace brownout
