#pragma once

#include "core/model/results.hpp"

namespace brownout {

/// What the types cannot say, and code that reads results relies on. Throws BadResults.
void require_consistent(const Results& results);

}  // namespace brownout
