#pragma once

#include "harness/cli/arguments.hpp"
#include "harness/cli/console.hpp"

namespace brownout {

/// Writes the reports, the baseline and the accepted list of results that are gated, and tells the outcome.
ExitCode publish_results(Suite suite, const Arguments& arguments, Console& console);

/// The reports of a command that was interrupted before it had any result, so that earlier ones are not taken
/// for its own.
ExitCode publish_interrupted(const Arguments& arguments, Console& console);

}  // namespace brownout
