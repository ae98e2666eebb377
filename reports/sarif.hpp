#pragma once

#include <string>

#include "core/model/results.hpp"

namespace brownout {

/// results.sarif: the problems in SARIF 2.1.0, each at its lines, or else at the file of its first scenario.
std::string render_sarif(const Results& results);

}  // namespace brownout
