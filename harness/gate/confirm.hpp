#pragma once

#include <span>

#include "harness/run/suite.hpp"

namespace brownout {

/// Runs each scenario with a new failure once more, and notes on the failure whether it came back.
/// `scenarios` are those of the gated results, in their order.
void confirm_new_failures(std::span<const Scenario> scenarios, Lab& lab, Progress& progress,
                          Results& results);

}  // namespace brownout
