#pragma once

#include <cstddef>
#include <filesystem>
#include <string>

namespace brownout {

/// The bytes of a file or a pipe. Throws BadInput, with the cause alone, if it cannot be read or is larger.
std::string read_file(const std::filesystem::path& path, std::size_t most_bytes);

/// Text as editors save it, with or without a byte order mark, in UTF-8 or UTF-16, with any line ends, as
/// UTF-8 with line feeds.
std::string as_plain_utf8(std::string bytes);

}  // namespace brownout
