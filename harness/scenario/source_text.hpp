#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "harness/scenario/problems.hpp"

namespace brownout {

/// The bytes of a file or a pipe. Throws BadInput, with the cause alone, if it cannot be read or is larger.
std::string read_bytes(const std::filesystem::path& path, std::size_t most_bytes);

/// Text as editors save it, with or without a byte order mark, in UTF-8 or UTF-16, with any line ends, as
/// UTF-8 with line feeds.
std::string as_plain_utf8(std::string bytes);

/// A scenario file that is safe to hand to the TOML parser, or null after a problem.
std::shared_ptr<const SourceFile> checked_source(const std::filesystem::path& path, std::string bytes,
                                                 Problems& problems);

}  // namespace brownout
