#pragma once

#include <optional>
#include <vector>

#include "core/model/results.hpp"

namespace brownout {

/// Each distinct thing to fix, once. What could not run comes first, then new ones, defects, critical ones,
/// and those that spoil the most.
std::vector<Problem> problems_of(const Results& results);

/// One failure in the results.
struct Sighting {
  const ScenarioResult& scenario;
  const CheckResult& check;
  const RouteFailure& failure;
};

/// Without the failures that follow from them. The one that its message tells of comes first. There is none
/// if its scenarios could not run.
std::vector<Sighting> sightings_of(const Problem& problem, const Results& results);

/// The scenario that its message tells of.
const ScenarioResult& example_of(const Problem& problem, const Results& results);

/// The failure that this one follows from in the end, or else itself.
Sighting root_cause_of(const Sighting& seen);

/// The first request of its evidence that is on its route, or null.
const Exchange* request_behind(const RouteFailure& failure, const ScenarioResult& scenario);

/// The line to look at first, or null.
const SourceLocation* line_of(const Problem& problem);

/// New if any of its failures is. Nothing if it did not fail, or the gate knows no failures.
std::optional<FailureState> state_of(const CheckResult& check);
std::optional<FailureState> scenario_state(const ScenarioResult& scenario);

}  // namespace brownout
