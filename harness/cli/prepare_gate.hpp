#pragma once

#include "harness/cli/arguments.hpp"

namespace brownout {

/// Reads the baseline and makes the report's folder, so that trouble with either shows before anything runs.
GateOptions prepare_gate(const Arguments& arguments);

}  // namespace brownout
