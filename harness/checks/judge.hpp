#pragma once

#include <span>

#include "harness/checks/expectations.hpp"
#include "reports/results.hpp"

namespace brownout {

/// Runs every built-in check on the result's history, and fills in its checks, gaps, marks and load figures.
void judge(ScenarioResult& result, const Expectations& expect);

/// Sets the verdict and the scores from the checks and from the reasons for doubt. An `error` stays one.
void score(ScenarioResult& result);

/// Sets a suite's verdict and scores from those of its scenarios.
void score(Results& results);

bool failed_critically(const ScenarioResult& result);

}  // namespace brownout
