#pragma once

#include <chrono>

#include "core/model/results.hpp"
#include "harness/scenario/accepted_list.hpp"

namespace brownout {

/// Marks the failures that the list accepts on this day, and warns of its entries that are out of date.
void mark_accepted(const AcceptedList& list, std::chrono::year_month_day today, Results& results);

/// The list without what no longer fails, and with what fails now at its end. Entries of scenarios that were
/// not judged stay as they are.
AcceptedList updated_list(AcceptedList list, const Results& results);

}  // namespace brownout
