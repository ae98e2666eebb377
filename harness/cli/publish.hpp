#pragma once

#include "harness/cli/arguments.hpp"
#include "harness/cli/console.hpp"

namespace brownout {

/// Writes the reports and the baseline of results that are gated, and tells the outcome.
ExitCode publish_results(const Suite& suite, const Arguments& arguments, Console& console);

}  // namespace brownout
