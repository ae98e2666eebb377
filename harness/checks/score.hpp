#pragma once

#include "core/model/results.hpp"

namespace brownout {

/// Sets the verdict and the scores from the checks and from the reasons for doubt. An `error` stays one.
void score(ScenarioResult& result);

/// Sets a suite's verdict and scores from those of its scenarios.
void score(Results& results);

bool failed_critically(const ScenarioResult& result);

}  // namespace brownout
