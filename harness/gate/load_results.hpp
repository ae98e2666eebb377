#pragma once

#include <string>

#include "core/model/results.hpp"

namespace brownout {

/// Throws BadInput.
Results load_results(const std::string& file);

}  // namespace brownout
