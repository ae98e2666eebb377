#pragma once

#include <filesystem>
#include <optional>

#include "harness/explore/search.hpp"
#include "harness/scenario/load.hpp"

namespace brownout {

struct ExploreTarget {
  std::filesystem::path file;
  std::optional<CommandLine> command;
  std::filesystem::path found;  ///< the folder for what it finds
  Overrides overrides;
};

/// Searches, shrinks, confirms, and writes each finding as a scenario. The results hold the run with no fault
/// and the run that confirmed each finding. Throws BadInput if the run with no fault does not pass.
Results explore(const ExploreTarget& target, const SearchLimits& limits, const RunOptions& options,
                Progress& progress);

}  // namespace brownout
