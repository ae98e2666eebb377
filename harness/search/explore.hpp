#pragma once

#include <filesystem>

#include "harness/scenario/load.hpp"
#include "harness/search/search.hpp"

namespace brownout {

struct ExploreTarget {
  std::filesystem::path file;
  std::optional<CommandLine> command;
  std::filesystem::path found;  ///< the folder for what it finds
  Overrides overrides;
};

/// Searches, and writes each finding as a scenario. The results hold the run with no fault and a run for each
/// finding. Throws BadInput if the run with no fault does not pass.
Suite explore(const ExploreTarget& target, const SearchLimits& limits, Lab& lab, const Reproduce& reproduce,
              Progress& progress);

}  // namespace brownout
