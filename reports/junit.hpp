#pragma once

#include <string>

#include "core/model/results.hpp"

namespace brownout {

/// junit.xml, with a test case for each scenario.
std::string render_junit(const Results& results);

}  // namespace brownout
