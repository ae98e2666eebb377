#pragma once

#include <filesystem>

#include "core/base/json_path.hpp"

namespace brownout {

/// A file of JSON or YAML. Throws BadInput, which names the file and the line.
boost::json::value load_document(const std::filesystem::path& file);

}  // namespace brownout
