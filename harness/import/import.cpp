#include "harness/import/import.hpp"

#include <fmt/format.h>

#include "core/base/bad_input.hpp"
#include "harness/import/document.hpp"
#include "harness/import/har.hpp"
#include "harness/import/openapi.hpp"

namespace brownout {

Draft import_routes(const std::filesystem::path& source) {
  boost::json::value document = load_document(source);
  if (member(member(document, "log"), "entries").is_array()) return import_har(document);
  if (member(document, "openapi").is_null() && member(document, "swagger").is_null())
    throw BadInput(fmt::format(
        "{} is not OpenAPI, Swagger or HAR: it has no `openapi`, `swagger` or `log.entries` at its top",
        source.string()));
  Description description(source, std::move(document));
  return import_openapi(description);
}

}  // namespace brownout
