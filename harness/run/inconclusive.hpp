#pragma once

#include <string>
#include <vector>

#include "harness/run/run.hpp"

namespace brownout {

/// Why a scenario in which nothing failed has still shown nothing.
std::vector<std::string> inconclusive_reasons(const Scenario& scenario, const std::vector<RunRecord>& records,
                                              const History& history);

}  // namespace brownout
