#include "harness/import/import.hpp"

#include <fmt/format.h>

#include "core/base/bad_input.hpp"
#include "harness/import/document.hpp"
#include "harness/import/har.hpp"
#include "harness/import/openapi.hpp"
#include "harness/import/wiremock.hpp"

namespace brownout {
namespace {

/// What to do with a format that people may well bring. Empty for any other.
std::string_view advice_on_format(const boost::json::value& document) {
  const auto& info =
      member(member(document, "collection").is_null() ? document : member(document, "collection"), "info");
  if (!member(info, "_postman_id").is_null() ||
      text_in(member(info, "schema")).find("postman") != std::string_view::npos)
    return "a Postman collection, which is not read. Convert it to OpenAPI, or run it once under `brownout "
           "record`";
  if (member(document, "_type") == "export" ||
      text_in(member(document, "type")).find("insomnia") != std::string_view::npos)
    return "an export of Insomnia, which is not read. Export it as HAR or OpenAPI";
  return member(document, "asyncapi").is_null() ? "" : "AsyncAPI, which is not read";
}

}  // namespace

Draft import_routes(const std::filesystem::path& source) {
  std::error_code ignored;
  if (is_directory(source, ignored)) return import_wiremock(source);
  if (iequals(source.extension().string(), ".proto"))
    throw BadInput(
        fmt::format("{} is a .proto file, which needs no import. Name it after `audit --proto`, or as the "
                    "`proto` of an upstream",
                    source.string()));
  boost::json::value document = load_document(source);
  if (member(member(document, "log"), "entries").is_array()) return import_har(document);
  if (!member(document, "openapi").is_null() || !member(document, "swagger").is_null()) {
    Description description(source, std::move(document));
    return import_openapi(description);
  }
  if (const auto advice = advice_on_format(document); !advice.empty())
    throw BadInput(fmt::format("{} is {}", source.string(), advice));
  if (member(document, "mappings").is_array() || member(document, "request").is_object())
    return import_wiremock(source);
  throw BadInput(
      fmt::format("{} is not OpenAPI, Swagger, HAR or a mapping of WireMock: it has no `openapi`, `swagger`, "
                  "`log.entries`, "
                  "`mappings` or `request` at its top",
                  source.string()));
}

}  // namespace brownout
