#pragma once

#include <optional>

#include "harness/scenario/load.hpp"
#include "harness/scenario/toml/node.hpp"

namespace brownout {

/// One table made of a file and all that it includes.
std::optional<Node> read_with_includes(const Document& top, const LoadOptions& options,
                                       ScenarioErrors& errors);

/// Adds to a file's table what it would get by including the other.
void merge_under(Node& own, Node included);

}  // namespace brownout
