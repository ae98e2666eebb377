#pragma once

#include "core/model/results.hpp"

namespace brownout {

/// The first release stored only the names of faults and checks. This adds the traits that go with them, and
/// the routes of each failure. The results must be consistent.
void migrate(Results& results);

/// Some results have only each check's first failure. For a baseline, this adds those that it may have had
/// too.
void list_unstored_failures(Results& baseline);

}  // namespace brownout
