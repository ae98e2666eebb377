#pragma once

#include <optional>
#include <vector>

#include "core/model/results.hpp"

namespace brownout {

/// Each distinct thing to fix, once. New ones come first, then critical ones, then those that spoil the most.
std::vector<Problem> problems_of(const Results& results);

/// Where a problem was first seen.
struct Sighting {
  const ScenarioResult& scenario;
  const CheckResult& check;
  const RouteFailure& failure;
};

Sighting first_sighting(const Problem& problem, const Results& results);

/// New if any of its failures is. Nothing if it did not fail, or the gate knows no failures.
std::optional<FailureState> state_of(const CheckResult& check);
std::optional<FailureState> scenario_state(const ScenarioResult& scenario);

/// Whether it failed, and the accepted list has all of its failures.
bool is_accepted(const CheckResult& check);

}  // namespace brownout
