#pragma once

#include <string>
#include <vector>

#include "harness/run/run.hpp"
#include "reports/results.hpp"

namespace brownout {

/// Judges and scores a scenario's runs, with the user's own checks too. No credential is left in the result.
ScenarioResult verdict_on(const Scenario& scenario, std::vector<RunRecord> records, std::uint64_t seed,
                          const std::string& reproduce);

/// The credentials that are known before anything runs: those in the environment and in the scenario.
Secrets secrets_of(const Scenario& scenario);

CheckResult run_user_check(const UserCheck& check, const std::string& history);

}  // namespace brownout
