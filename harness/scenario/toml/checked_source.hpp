#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "harness/scenario/toml/errors.hpp"

namespace brownout {

/// A scenario file that is safe to hand to the TOML parser, or null after a problem.
std::shared_ptr<const SourceFile> checked_source(const std::filesystem::path& path, std::string bytes,
                                                 ScenarioErrors& errors);

}  // namespace brownout
