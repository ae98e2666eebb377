#include "core/base/schema_plain_values.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "core/base/strings.hpp"
#include "core/base/text.hpp"

namespace brownout {

namespace json = boost::json;

bool has_type(const json::value& schema, std::string_view type) {
  const auto& types = member(schema, "type");
  return iequals(text_in(types), type) || std::ranges::count(array_in(types), type, text_in) > 0;
}

bool may_be_null(const json::value& schema) {
  return has_type(schema, "null") || member(schema, "nullable") == true ||
         member(schema, "x-nullable") == true;
}

json::value plain_number(const json::value& schema) {
  const auto bound = [&](const char* key, double otherwise) {
    return member(schema, key).is_number() ? std::clamp(member(schema, key).to_number<double>(), -1e15, 1e15)
                                           : otherwise;
  };
  const double least =
      std::max(bound("minimum", -1e15) + (member(schema, "exclusiveMinimum") == true ? 1 : 0),
               bound("exclusiveMinimum", -1e15) + 1);
  const double number = std::ceil(std::max(least, std::min(1.0, std::floor(bound("maximum", 1)))));
  // No whole number lies between the bounds.
  if (const double most = std::min(bound("maximum", 1e15), bound("exclusiveMaximum", 1e15));
      number > most || number == bound("exclusiveMaximum", 1e15)) {
    const double lowest = std::max({bound("minimum", -1e15), bound("exclusiveMinimum", -1e15), most - 2});
    const double middle = (lowest + most) / 2;
    return middle == std::floor(middle) || has_type(schema, "integer")
               ? json::value(static_cast<std::int64_t>(std::floor(middle)))
               : json::value(middle);
  }
  const double step = bound("multipleOf", 1) > 0 ? bound("multipleOf", 1) : 1;
  const double above = std::ceil(number / step) * step;
  const double multiple = above > bound("maximum", 1e15) ? above - step : above;
  return multiple == std::floor(multiple) && std::abs(multiple) <= 1e15
             ? json::value(static_cast<std::int64_t>(multiple))
             : json::value(multiple);
}

json::value plain_text(const json::value& schema, std::string_view name) {
  static const std::map<std::string_view, std::string_view> formats{
      {"date-time", "2024-01-02T03:04:05Z"},
      {"date", "2024-01-02"},
      {"time", "03:04:05Z"},
      {"uuid", "00000000-0000-4000-8000-000000000001"},
      {"uuid4", "00000000-0000-4000-8000-000000000001"},
      {"ipvanyaddress", "192.0.2.1"},
      {"email", "user@example.test"},
      {"uri", "https://example.test/"},
      {"url", "https://example.test/"},
      {"hostname", "example.test"},
      {"ipv4", "192.0.2.1"},
      {"ipv6", "2001:db8::1"},
      {"byte", "ZGF0YQ=="},
      {"int64", "1"},
      {"duration", "PT1S"}};
  if (const auto format = formats.find(text_in(member(schema, "format"))); format != formats.end())
    return json::value(format->second);
  std::string text(name.empty() ? "text" : name);
  const auto length = [&](const char* key, std::size_t otherwise) {
    return member(schema, key).is_int64()
               ? static_cast<std::size_t>(std::clamp<std::int64_t>(member(schema, key).get_int64(), 0, 256))
               : otherwise;
  };
  if (const auto pattern = text_in(member(schema, "pattern")); !pattern.empty())
    return json::value(valid_utf8(sample_of_pattern(pattern, length("minLength", 0))));
  text.resize(std::min(std::max(text.size(), length("minLength", 0)), length("maxLength", 256)), 'x');
  return json::value(valid_utf8(text));
}

}  // namespace brownout
