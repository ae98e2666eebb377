#pragma once

#include <string>
#include <vector>

#include "harness/cli/arguments.hpp"

namespace brownout {

/// Reads the baseline and the accepted list, and tries the outputs, so that trouble with any of them shows
/// before anything runs. `results_read` are the inputs of `report`.
GateOptions prepare_gate(const Arguments& arguments, const std::vector<std::string>& results_read = {});

}  // namespace brownout
