#pragma once

#include <string>

#include "core/model/results.hpp"

namespace brownout {

/// GitHub Actions workflow commands, one a line, on the file of each scenario that did not pass, worst first.
/// They are errors if the gate failed, and warnings if it let them through.
std::string render_annotations(const Results& results);

}  // namespace brownout
