#include "mocks/apis/mcp/json_schema.hpp"

#include <algorithm>
#include <valijson/adapters/boost_json_adapter.hpp>
#include <valijson/schema.hpp>
#include <valijson/schema_parser.hpp>
#include <valijson/validator.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/base/json_path.hpp"
#include "mocks/limits.hpp"

namespace brownout {
namespace {

/// std::regex takes a frame of the stack for each character.
bool has_long_text(const boost::json::value& value) {
  const auto is_long = [](std::string_view text) { return text.size() > limits::validated_text_bytes; };
  return is_long(text_in(value)) || std::ranges::any_of(array_in(value), has_long_text) ||
         std::ranges::any_of(object_in(value), [&](const auto& field) {
           return is_long(field.key()) || has_long_text(field.value());
         });
}

}  // namespace

JsonSchema::JsonSchema(const boost::json::value& schema) : schema_(std::make_shared<valijson::Schema>()) {
  valijson::SchemaParser().populateSchema(valijson::adapters::BoostJsonAdapter(schema), *schema_);
  has_patterns_ = as_json(schema).find(R"("pattern)") != std::string::npos;
}

std::string JsonSchema::problem_with(const boost::json::value& value) const {
  if (has_patterns_ && has_long_text(value)) return "";
  valijson::ValidationResults results;
  try {
    if (valijson::Validator().validate(*schema_, valijson::adapters::BoostJsonAdapter(value), &results))
      return "";
  } catch (const std::regex_error&) {
    // The real server may well know that dialect.
    return "";
  }
  valijson::ValidationResults::Error first;
  results.popError(first);
  first.context.front() = "arguments";
  return fmt::format("{}: {}", fmt::join(first.context, ""), first.description);
}

}  // namespace brownout
