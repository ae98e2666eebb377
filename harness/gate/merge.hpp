#pragma once

#include <string>
#include <utility>
#include <vector>

#include "core/model/results.hpp"

namespace brownout {

/// Results with the files that they came from.
using NamedResults = std::vector<std::pair<std::string, Results>>;

/// One suite made of several, in the order that one run would have had. Throws BadInput if a shard is
/// missing or a scenario comes twice.
Results merge(NamedResults parts);

}  // namespace brownout
