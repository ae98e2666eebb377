#pragma once

#include <functional>
#include <string>

#include "core/model/results.hpp"

namespace brownout {

/// A file as GitHub knows it, or nothing if it does not.
using WorkspacePath = std::function<std::string(const std::string& file)>;

/// At most ten GitHub Actions workflow commands, one a line: why the gate broke, its warnings, and the
/// problems or the scenarios that did not pass, worst first. One that the gate let through is a warning.
std::string render_annotations(const Results& results, const WorkspacePath& in_workspace);

}  // namespace brownout
