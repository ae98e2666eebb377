#pragma once

#include <optional>

#include "harness/scenario/toml/errors.hpp"
#include "harness/scenario/toml/node.hpp"

namespace brownout {

/// The file's top table, or nothing after a syntax error.
std::optional<Node> parse_toml(const std::shared_ptr<const SourceFile>& source, ScenarioErrors& errors);

}  // namespace brownout
