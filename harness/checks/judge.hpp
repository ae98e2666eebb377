#pragma once

#include "core/model/expectations.hpp"
#include "core/model/results.hpp"
#include "harness/checks/tally.hpp"

namespace brownout {

/// Runs every built-in check on the result's history, and fills in its checks, gaps, marks and load figures.
/// Gives what further runs could settle; with their answers in the history, judge it afresh.
Questions judge(ScenarioResult& result, const Expectations& expect);

/// Whether every call of the history's only run succeeded, and ended as it does in the reference.
bool ends_as_reference(const History& history, Questions& questions);

}  // namespace brownout
