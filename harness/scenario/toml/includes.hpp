#pragma once

#include <optional>

#include "harness/scenario/load.hpp"
#include "harness/scenario/toml/node.hpp"

namespace brownout {

/// One table made of a file and all that it includes.
std::optional<Node> read_with_includes(const Document& top, const LoadOptions& options,
                                       ScenarioErrors& errors);

}  // namespace brownout
