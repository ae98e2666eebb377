#pragma once

#include "core/model/expectations.hpp"
#include "core/model/results.hpp"

namespace brownout {

/// Runs every built-in check on the result's history, and fills in its checks, gaps, marks and load figures.
void judge(ScenarioResult& result, const Expectations& expect);

}  // namespace brownout
