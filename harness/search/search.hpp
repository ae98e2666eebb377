#pragma once

#include "harness/search/trial.hpp"

namespace brownout {

struct SearchLimits {
  int depth = 2;
  int runs = 100'000;
  Duration time = std::chrono::minutes{10};
  bool runs_are_given = false;  ///< by the user, as a budget
  bool time_is_given = false;
  bool late_commits = false;   ///< also where the API has no tombstones
  bool thorough = false;       ///< minor faults are combined too, and runs that fail get further faults
  std::optional<Shard> shard;  ///< only its index and count
};

/// The runs that failed in one way.
struct FailureGroup {
  enum class State { not_tried_again, confirmed, confirmed_by_content, did_not_come_again };

  std::string failure;
  Schedule schedule;
  ScenarioResult result;  ///< of that schedule
  State state = State::not_tried_again;
  int runs = 0;
  int tries = 0;  ///< to confirm it
};

struct SearchOutcome {
  Exploration exploration;  ///< without findings; a cell's `finding` is its group, from 1
  std::vector<FailureGroup> groups;
  std::vector<std::string> warnings;
  std::optional<Trial> error;  ///< the run that could not be made, which ended the search
};

/// Tries every schedule up to that depth, the likeliest first, for as long as the limits allow. Each new
/// failure is shrunk and tried again at once, so that it stands whenever the search ends.
SearchOutcome search(const Trial& healthy, const SearchLimits& limits, Trials& trials, Progress& progress);

}  // namespace brownout
