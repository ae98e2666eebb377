#pragma once

#include <functional>
#include <vector>

#include "harness/cli/arguments.hpp"
#include "harness/cli/console.hpp"

namespace brownout {

/// Runs what the command line selects, gates it, and confirms its new failures. `describe` adds what the
/// command itself knows to the results before they are gated.
Suite run_selected(std::vector<Scenario> scenarios, const Arguments& arguments, Lab& lab,
                   const Reproduce& reproduce, const GateOptions& gate, Console& console,
                   const std::function<void(Results&)>& describe);

}  // namespace brownout
