#pragma once

#include "core/model/results.hpp"

namespace brownout {

/// The first release stored only the names of faults and checks. This adds the traits that go with them.
void add_missing_traits(Results& results);

}  // namespace brownout
