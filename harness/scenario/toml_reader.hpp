#pragma once

#include <optional>

#include "harness/scenario/node.hpp"
#include "harness/scenario/problems.hpp"

namespace brownout {

/// The file's top table, or nothing after a syntax error.
std::optional<Node> parse_toml(const std::shared_ptr<const SourceFile>& source, Problems& problems);

}  // namespace brownout
