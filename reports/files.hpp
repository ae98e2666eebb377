#pragma once

#include <filesystem>
#include <string_view>

#include "core/model/results.hpp"

// Both functions create missing folders, and throw std::system_error naming the file that they could not
// write.
namespace brownout {

/// Writes the file whole or not at all: after a failure the earlier file is intact and nothing else is left.
void write_whole(const std::filesystem::path& path, std::string_view text);

/// Writes results.json, index.html, junit.xml and summary.md. None is replaced until all are on the disk.
void write_reports(const Results& results, const std::filesystem::path& folder);

}  // namespace brownout
