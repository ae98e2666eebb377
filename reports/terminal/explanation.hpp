#pragma once

#include <set>
#include <string>

#include "core/model/results.hpp"
#include "reports/terminal/lines.hpp"

namespace brownout {

/// The warnings and notes that have been printed, since one that holds for many scenarios is printed once.
using ToldNotes = std::set<std::string>;

/// Why a scenario could not be judged, in whole or in part, and its warnings. Failures are left to the
/// problems.
void add_doubts(Lines& lines, const ScenarioResult& scenario, ToldNotes& told);

/// What was seen, the evidence, the fix, and how to see it again.
void add_problem(Lines& lines, std::size_t number, const Problem& problem, const Results& results);

/// All that went wrong in one scenario, with no colour or indent, for the formats that quote it.
std::string render_explanation(const ScenarioResult& scenario);

/// "0.041 s  GET /item  429  Retry-After: 2", with no newline.
std::string render_exchange(const Exchange& exchange);

}  // namespace brownout
