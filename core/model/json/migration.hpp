#pragma once

#include "core/model/results.hpp"

namespace brownout {

/// The first release stored only the names of faults and checks. This adds the traits that go with them, and
/// the routes of each failure. The results must be consistent.
void migrate(Results& results);

}  // namespace brownout
