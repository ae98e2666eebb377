#pragma once

#include <filesystem>

#include "harness/draft/draft.hpp"

namespace brownout {

/// The routes of an OpenAPI 3 or Swagger 2 description, of a HAR file, or of WireMock's mappings. Throws
/// BadInput if it is none of these.
Draft import_routes(const std::filesystem::path& source);

}  // namespace brownout
