#pragma once

#include <chrono>

#include "core/model/results.hpp"
#include "harness/scenario/accepted_list.hpp"

namespace brownout {

/// It passes, or the subject no longer does what it judges, as when it gives up and does not retry too soon.
bool is_clear(const CheckResult& check, const ScenarioResult& scenario);

/// Marks the failures that the list accepts on this day, and those that follow from them, and warns of its
/// entries that are out of date.
void mark_accepted(const AcceptedList& list, std::chrono::year_month_day today, Results& results);

/// The list without what no longer fails, and with what fails now at its end. Entries of scenarios that were
/// not judged stay as they are.
AcceptedList updated_list(AcceptedList list, const Results& results);

}  // namespace brownout
