#pragma once

#include <chrono>
#include <map>
#include <string>
#include <vector>

#include "harness/explore/trial.hpp"

namespace brownout {

struct SearchLimits {
  int depth = 2;
  int runs = 100'000;
  Duration time = std::chrono::minutes{10};
  bool runs_are_given = false;  ///< by the user, as a budget
  bool time_is_given = false;
  bool late_commits = false;   ///< also where the API has no tombstones
  bool thorough = false;       ///< no fault stands for another that the client took alike
  std::optional<Shard> shard;  ///< only its index and count
};

/// The runs that failed in one way.
struct FailureGroup {
  std::string failure;
  Schedule first;
  std::string seen;  ///< in the run of `first`
  int runs = 0;
};

struct SearchOutcome {
  Exploration exploration;  ///< without findings; a cell's `finding` is its group, from 1
  std::vector<FailureGroup> groups;
};

/// Breadth first, so that a failure is first met with as few faults as it needs.
SearchOutcome search(const Trial& healthy, const SearchLimits& limits, Trials& trials, Progress& progress);

}  // namespace brownout
