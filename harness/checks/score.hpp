#pragma once

#include "core/model/results.hpp"

namespace brownout {

/// Sets the verdict and the scores from the checks and from the reasons for doubt. An `error` stays one.
void score(ScenarioResult& result);

/// Sets a suite's verdict and scores from its scenarios, and from what is accepted of their failures.
void score(Results& results);

/// It passes, but only because no check had anything to judge.
bool judged_nothing(const ScenarioResult& result);
inline constexpr std::string_view nothing_was_judged = "no check was judged, so its pass shows nothing";

}  // namespace brownout
