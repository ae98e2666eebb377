#pragma once

#include <cstddef>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/strings.hpp"
#include "core/model/describe.hpp"
#include "core/model/results.hpp"

// The phrases that several formats share. All are plain text: each format escapes them for itself.
namespace brownout {

/// "40 ms", "3.0 s", "12 min 5 s", "3 h 20 min".
std::string rounded_time(Duration span);

/// A moment of a run, to the millisecond: "0.041 s".
std::string moment(Duration since_start);

/// "75", or "-" for a score that was not judged.
std::string points(std::optional<int> score);

/// What else there is to say of it: "Retry-After: 2", "committed", "client left after 5 s".
std::vector<std::string> remarks_on(const Exchange& exchange);

/// "3 scenarios: 1 failed, 2 passed"
std::string tally_of(const Results& results);

/// "Gate passed", "Gate failed" or "Interrupted". A pass says so if it is partial or has warnings.
std::string gate_heading(const Results& results);

/// Why the gate does not hold, or what it let through.
std::vector<std::string> gate_reasons(const Results& results);

/// The first ten, and how many more there are.
std::vector<std::string> gate_warnings(const Results& results);

/// "3 problems: 1 new, 2 known"
std::string problems_heading(const Results& results);

/// "critical defect", "policy", "new, and it came back when run again", "accepted: REASON", "POST /orders".
std::vector<std::string> facts_about(const Problem& problem);

/// "order.py:13"
std::string place_of(const SourceLocation& location);

/// "order.py:13: Orders twice when a reply is lost"
std::string heading_of(const Problem& problem);

/// Its locations but for that of its heading: "order.py:7 in send".
std::string other_lines_of(const Problem& problem);

/// What was seen, the fix, its scenarios and its command, on a line each.
std::string account_of(const Problem& problem, const Results& results);

/// The one that shows it again: whole, or not at all.
std::string command_of(const ScenarioResult& scenario);

/// Its name, with its file if that is among the `shared_names`.
std::string scenario_label(const std::string& name, const std::string& file,
                           const std::set<std::string_view>& shared);

/// The first few of its scenarios, and how many more there are.
std::string scenarios_of(const Problem& problem, const Results& results);

/// The first thing that went wrong in a scenario; empty for a pass.
std::string headline_of(const ScenarioResult& scenario);

struct Fact {
  std::string label;
  std::string value;
};

/// The cards of an audit. The first release stored only one.
std::span<const ObservedPolicy> policy_cards(const Results& results);

/// The heading of one of these cards, which names its requests if there are several.
std::string policy_title(const ObservedPolicy& policy, const Results& results);

/// What an audit aimed its faults at, and what it had to guess, in a sentence or two each.
std::vector<std::string> coverage_notes(const Results& results);

/// The rows of an audit's card.
std::vector<Fact> policy_facts(const ObservedPolicy& policy);

std::vector<Fact> load_facts(const LoadFigures& load);

/// The faults behind a finding; empty if its sentence names them all.
std::string faults_of(const Finding& finding);

/// How much an exploration covered, and what it left.
std::string coverage_of(const Exploration& exploration);

}  // namespace brownout
