#pragma once

#include <filesystem>
#include <string_view>

#include "core/model/results.hpp"

// Those that write create missing folders, and throw std::system_error naming the file that they could not
// write.
namespace brownout {

/// Writes the file whole or not at all: after a failure the earlier file is intact and nothing else is left.
void write_whole(const std::filesystem::path& path, std::string_view text);

/// Does all that `write_whole` does, except that it leaves the file as it is. Throws BadInput, unless it is
/// the disk that is full.
void require_writable(const std::filesystem::path& path);

/// Also through links, and if neither is there yet. An empty path is no file.
bool is_same_file(const std::filesystem::path& first, const std::filesystem::path& second);

/// Writes results.json, index.html, junit.xml, summary.md and results.sarif. None is replaced until all are
/// on the disk.
void write_reports(const Results& results, const std::filesystem::path& folder);

}  // namespace brownout
