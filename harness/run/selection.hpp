#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/model/results.hpp"
#include "harness/scenario/scenario.hpp"

namespace brownout {

struct Selection {
  std::vector<std::string> filters;  ///< a scenario's name or its file's name holds one of them
  std::vector<std::string> tags;     ///< it has one of them
  std::optional<Shard> shard;        ///< only its index and count
};

struct Selected {
  std::vector<Scenario> scenarios;
  std::vector<std::string> left_out;  ///< the files of the others
  std::optional<Shard> shard;
  std::vector<std::string> warnings;  ///< of each filter or tag that matches nothing
};

/// Throws BadInput, with the names that there are, if the filters and tags match nothing.
Selected select(std::vector<Scenario> scenarios, const Selection& selection);

}  // namespace brownout
