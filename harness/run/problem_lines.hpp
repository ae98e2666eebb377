#pragma once

#include <span>

#include "harness/run/suite.hpp"

namespace brownout {

/// Gives the problems their `locations`, from further runs that are not judged. `scenarios` are those of the
/// results, in the same order.
void find_lines_of_problems(std::span<const Scenario> scenarios, Lab& lab, Progress& progress,
                            Results& results);

}  // namespace brownout
