#pragma once

#include <set>

#include "core/model/expectations.hpp"
#include "core/model/results.hpp"
#include "harness/checks/tally.hpp"

namespace brownout {

/// Runs every built-in check on the result's history, and fills in its checks, gaps, marks and load figures.
/// Gives what further runs could settle; with their answers in the history, judge it afresh.
std::set<Question> judge(ScenarioResult& result, const Expectations& expect);

}  // namespace brownout
