#pragma once

#include "harness/explore/search.hpp"

namespace brownout {

/// The fewest and simplest faults that still fail in the same way.
Schedule shrink(const FailureGroup& group, Trials& trials);

}  // namespace brownout
