#pragma once

#include <algorithm>
#include <cstddef>
#include <set>
#include <span>
#include <vector>

#include "core/model/results.hpp"

// What every format asks of the results: totals, what went wrong, and in which order to show it.
namespace brownout {

/// Number `number`, counted from 1, or null. Results may come from a file, so no number is trusted.
template <class T>
const T* numbered(const std::vector<T>& list, int number) {
  return number >= 1 && static_cast<std::size_t>(number) <= list.size() ? &list[number - 1] : nullptr;
}

template <class T>
std::span<const T> first_of(const std::vector<T>& list, std::size_t most) {
  return std::span{list}.first(std::min(most, list.size()));
}

std::size_t requests_in(const ScenarioResult& scenario);

/// The scenario time that its runs cover.
Duration time_in(const ScenarioResult& scenario);

/// Whether a path alone leaves it open where a request went.
bool has_several_upstreams(const Run& run);

/// How many scenarios have `verdict`.
std::size_t count_of(const Results& results, Verdict verdict);

/// The checks that failed, critical ones first, and then those that were inconclusive.
std::vector<const CheckResult*> troubled_checks(const ScenarioResult& scenario);

/// The exchanges that a check, or its failure on one route, names.
std::vector<const Exchange*> evidence_for(const auto& found, const ScenarioResult& scenario) {
  std::vector<const Exchange*> evidence;
  const Run* run = numbered(scenario.history.runs, found.run);
  if (run == nullptr) return evidence;
  for (const int id : found.exchanges) {
    if (const Exchange* exchange = numbered(run->exchanges, id)) evidence.push_back(exchange);
  }
  return evidence;
}

/// The names that several scenarios have, for which a report also shows the file.
std::set<std::string_view> shared_names(const Results& results);

struct Ends {
  std::vector<const Exchange*> kept;
  std::size_t hidden = 0;  ///< how many are missing from the middle
};

/// A few lines' worth: both ends of a long chain tell more than its beginning alone.
Ends both_ends(std::vector<const Exchange*> exchanges);

/// The call whose output may explain a scenario that did not pass, or null if none would.
const Call* call_to_show(const ScenarioResult& scenario);

/// Indices of the scenarios: new failures, then by verdict, critical failures and score. Passes keep their
/// order.
std::vector<std::size_t> worst_first(const Results& results);

/// The changes against the baseline, those that gate first.
std::vector<const Change*> changes_in_order(const Results& results);

constexpr bool gates(ChangeKind kind) {
  return kind == ChangeKind::regressed || kind == ChangeKind::vanished;
}

}  // namespace brownout
