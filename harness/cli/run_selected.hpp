#pragma once

#include <vector>

#include "harness/cli/arguments.hpp"
#include "harness/cli/console.hpp"

namespace brownout {

/// Runs what the command line selects, and notes in the results what it left out.
Suite run_selected(std::vector<Scenario> scenarios, const Arguments& arguments, const RunOptions& options,
                   Console& console);

}  // namespace brownout
