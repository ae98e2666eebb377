#include "harness/import/sample.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>

#include "core/base/strings.hpp"
#include "core/base/text.hpp"
#include "harness/import/document.hpp"

namespace brownout {
namespace {

namespace json = boost::json;

bool has_type(const json::value& schema, std::string_view type) {
  const auto& types = member(schema, "type");
  return text_in(types) == type || std::ranges::count(array_in(types), type, text_in) > 0;
}

bool may_be_null(const json::value& schema) {
  return has_type(schema, "null") || member(schema, "nullable") == true ||
         member(schema, "x-nullable") == true;
}

bool leads_to_more(std::string_view name) {
  const std::string plain = lower(name);
  return plain.starts_with("next") || plain.ends_with("cursor") || plain.starts_with("continuation") ||
         plain.ends_with("pagetoken") || plain.ends_with("page_token");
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
  const double step = std::max(bound("multipleOf", 1), 1.0);
  return static_cast<std::int64_t>(std::ceil(number / step) * step);
}

json::value plain_text(const json::value& schema, std::string_view name) {
  static const std::map<std::string_view, std::string_view> formats{
      {"date-time", "2024-01-02T03:04:05Z"},
      {"date", "2024-01-02"},
      {"time", "03:04:05Z"},
      {"uuid", "00000000-0000-4000-8000-000000000001"},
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
  text.resize(std::min(std::max(text.size(), length("minLength", 0)), length("maxLength", 256)), 'x');
  return json::value(valid_utf8(text));
}

class Sampler {
 public:
  using Part = Description::Part;

  explicit Sampler(Description& description) : description_(description) {}

  /// Nothing where a schema comes within itself, or the value has grown as large as it may.
  std::optional<json::value> sample(Part schema, std::string_view name, int depth) {
    constexpr std::size_t most_open = 40;
    constexpr int most_steps = 5000;
    schema = description_.resolve(schema);
    if (std::ranges::count(open_, schema.value) > 0 || open_.size() == most_open || ++steps_ > most_steps)
      return std::nullopt;
    open_.push_back(schema.value);
    auto value = given(*schema);
    if (!value) value = built(schema, name, depth);
    open_.pop_back();
    return value;
  }

 private:
  static std::optional<json::value> given(const json::value& schema) {
    for (const auto* key : {"const", "example", "default"}) {
      if (!member(schema, key).is_null()) return member(schema, key);
    }
    for (const auto* key : {"examples", "enum"}) {
      if (!array_in(member(schema, key)).empty()) return array_in(member(schema, key)).front();
    }
    return std::nullopt;
  }

  std::optional<json::value> built(Part schema, std::string_view name, int depth) {
    if (const auto combined = of_its_parts(schema, name, depth)) return combined;
    if (has_type(*schema, "array") || !(*schema["items"]).is_null() || !(*schema["prefixItems"]).is_null())
      return items_of(schema, name, depth);
    if (has_type(*schema, "string")) return plain_text(*schema, name);
    if (has_type(*schema, "integer") || has_type(*schema, "number")) return plain_number(*schema);
    if (has_type(*schema, "boolean")) return name == "ok" || name == "success";
    return has_type(*schema, "null") && !has_type(*schema, "object") ? json::value()
                                                                     : properties_of(schema, depth);
  }

  json::array items_of(Part schema, std::string_view name, int depth) {
    constexpr std::int64_t most_items = 20;
    json::array items;
    for (const auto& leading : array_in(*schema["prefixItems"]))
      items.push_back(sample(schema.with(leading), name, depth + 1).value_or(nullptr));
    const auto* stated = (*schema["minItems"]).if_int64();
    const auto least =
        static_cast<std::size_t>(std::clamp<std::int64_t>(stated ? *stated : 1, 1, most_items));
    while (items.size() < least) {
      auto item = sample(schema["items"], name, depth + 1);
      if (!item) break;
      items.push_back(std::move(*item));
    }
    return items;
  }

  /// All of `allOf`, and the first of `oneOf` or `anyOf` that is not null, with the schema's own properties.
  std::optional<json::value> of_its_parts(Part schema, std::string_view name, int depth) {
    std::vector<json::value> parts;
    for (const auto* key : {"allOf", "oneOf", "anyOf"}) {
      for (const auto& option : array_in(*schema[key])) {
        auto value = sample(schema.with(option), name, depth);
        if (!value || value->is_null()) continue;
        parts.push_back(std::move(*value));
        if (std::string_view(key) != "allOf") break;
      }
    }
    if (parts.empty()) return std::nullopt;
    json::object whole = properties_of(schema, depth);
    for (const auto& part : parts) {
      if (!part.is_object()) return part;
      for (const auto& [key, value] : part.get_object()) whole[key] = value;
    }
    return whole;
  }

  json::object properties_of(Part schema, int depth) {
    // Deeper down there is only what is required.
    constexpr int deepest_optional = 3;
    constexpr int steps_for_optional = 600;
    json::object object;
    for (const auto& [name, written] : object_in(*schema["properties"])) {
      const bool is_required =
          std::ranges::count(array_in(*schema["required"]), std::string_view(name), text_in) > 0;
      const Part property = description_.resolve(schema.with(written));
      const bool is_spare = depth > deepest_optional || (depth > 0 && steps_ > steps_for_optional) ||
                            name == "error" || name == "errors";
      if (*property["writeOnly"] == true || (!is_required && is_spare)) continue;
      if (leads_to_more(name)) {
        if (is_required || may_be_null(*property))
          object[name] =
              has_type(*property, "string") && !may_be_null(*property) ? json::value("") : json::value();
      } else if (auto value = sample(property, name, depth + 1); value || is_required) {
        object[name] = value.value_or(nullptr);
      }
    }
    return object;
  }

  Description& description_;
  std::vector<const json::value*> open_;
  int steps_ = 0;
};

}  // namespace

json::value sample_of(Description& description, Description::Part schema) {
  return Sampler(description).sample(schema, "", 0).value_or(json::object());
}

}  // namespace brownout
