#pragma once

#include <string>
#include <vector>

#include "core/model/results.hpp"
#include "harness/run/further_runs.hpp"

namespace brownout {

/// What a verdict may do beyond reading the runs that it is given.
struct Inquiry {
  FurtherRuns* further = nullptr;  ///< without it, doubts stay
  std::function<bool(const Scenario&, const History&)> wants_more_runs;
};

/// Judges and scores a scenario's runs, with the user's own checks too. No credential is left in the result.
ScenarioResult verdict_on(const Scenario& scenario, std::vector<RunRecord> records, std::uint64_t seed,
                          const std::string& reproduce, const Inquiry& inquiry = {});

}  // namespace brownout
