#pragma once

#include <string>

#include "core/model/left_files.hpp"

namespace brownout {

/// What a file holds, without its container: a gzip file unpacked, and an SQLite database as a line for each
/// row. Any other file, and one that is damaged or holds over 4 MiB, gives its bytes.
std::string content_of(const LeftFile& file);

}  // namespace brownout
