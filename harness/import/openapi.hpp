#pragma once

#include "harness/draft/draft.hpp"
#include "harness/import/description.hpp"

namespace brownout {

/// A route for each operation of OpenAPI 3 or Swagger 2, with its first good reply.
Draft import_openapi(Description& description);

}  // namespace brownout
