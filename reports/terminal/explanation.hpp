#pragma once

#include <set>
#include <string>

#include "core/model/results.hpp"
#include "reports/terminal/lines.hpp"

namespace brownout {

/// The warnings and notes that have been printed, since one that holds for many scenarios is printed once.
using ToldNotes = std::set<std::string>;

/// Why a scenario could not be judged, in whole or in part, and its warnings. Failures and errors are left to
/// the problems.
void add_doubts(Lines& lines, const ScenarioResult& scenario, ToldNotes& told);

/// Both ends of these exchanges of that run.
void add_evidence(Lines& lines, std::vector<const Exchange*> all, int run, const ScenarioResult& scenario);
/// `call` may be null.
void add_output(Lines& lines, const Call* call);
void add_again(Lines& lines, const ScenarioResult& scenario);

/// All that went wrong in one scenario, with no colour or indent, for the formats that quote it.
std::string render_explanation(const ScenarioResult& scenario);

/// "0.041 s  GET /item  429  Retry-After: 2", with no newline.
std::string render_exchange(const Exchange& exchange);

}  // namespace brownout
