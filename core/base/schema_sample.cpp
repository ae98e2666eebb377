#include "core/base/schema_sample.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <map>
#include <optional>

#include "core/base/strings.hpp"
#include "core/base/text.hpp"

namespace brownout {
namespace {

namespace json = boost::json;

bool has_type(const json::value& schema, std::string_view type) {
  const auto& types = member(schema, "type");
  return iequals(text_in(types), type) || std::ranges::count(array_in(types), type, text_in) > 0;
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

void make_distinct(json::value& item, const json::array& choices, std::size_t place) {
  if (place == 0) return;
  if (place < choices.size()) {
    item = choices[place];
  } else if (item.is_string()) {
    item.get_string().append(std::to_string(place));
  } else if (item.is_int64() && item.get_int64() < std::numeric_limits<int>::max()) {
    item.get_int64() += static_cast<std::int64_t>(place);
  }
}

/// Google's SDKs write these in snake case, and their numbers as text.
void add_usual_spellings(json::value& schema) {
  constexpr auto spellings =
      std::to_array<std::pair<std::string_view, std::string_view>>({{"any_of", "anyOf"},
                                                                    {"min_items", "minItems"},
                                                                    {"min_length", "minLength"},
                                                                    {"max_length", "maxLength"},
                                                                    {"min_properties", "minProperties"}});
  if (auto* list = schema.if_array()) std::ranges::for_each(*list, add_usual_spellings);
  if (!schema.is_object()) return;
  json::object& members = schema.get_object();
  for (const auto& [other, usual] : spellings) {
    json::value* value = members.if_contains(members.contains(other) ? other : usual);
    // An object is a property of that name.
    if (!value || value->is_object()) continue;
    json::value moved =
        is_digits(text_in(*value)) ? parse_json(text_in(*value)).value_or(0) : std::move(*value);
    members.erase(other);
    members[usual] = std::move(moved);
  }
  for (auto& field : members) add_usual_spellings(field.value());
}

class Sampler {
 public:
  using Part = SchemaPart;

  Sampler(const SchemaResolver& resolve, bool is_reply) : resolve_(resolve), is_reply_(is_reply) {}

  /// Nothing where a schema comes within itself, or the value has grown as large as it may.
  std::optional<json::value> sample(Part schema, std::string_view name, int depth) {
    constexpr std::size_t most_open = 40;
    constexpr int most_steps = 5000;
    constexpr std::size_t most_bytes = 1 << 20;
    schema = resolve_(schema);
    if (std::ranges::count(open_, schema.value) > 0 || open_.size() == most_open || ++steps_ > most_steps ||
        bytes_ > most_bytes)
      return std::nullopt;
    open_.push_back(schema.value);
    auto value = given(*schema);
    if (value) bytes_ += as_json(*value).size();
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
    json::array items;
    for (const auto& leading : array_in(*schema["prefixItems"]))
      items.push_back(sample(schema.with(leading), name, depth + 1).value_or(nullptr));
    const auto* stated = (*schema["minItems"]).if_int64();
    const auto least =
        static_cast<std::size_t>(std::clamp<std::int64_t>(stated ? *stated : 1, 1, most_items));
    while (items.size() < least) {
      auto item = sample(schema["items"], name, depth + 1);
      if (!item) break;
      if (*schema["uniqueItems"] == true)
        make_distinct(*item, array_in(*resolve_(schema["items"])["enum"]), items.size());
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
    const auto allows_null = [&](const char* key) {
      return std::ranges::any_of(array_in(*schema[key]), may_be_null);
    };
    if (parts.empty() && (allows_null("anyOf") || allows_null("oneOf"))) return json::value();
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
      const Part property = resolve_(schema.with(written));
      const bool is_spare = depth > deepest_optional || (depth > 0 && steps_ > steps_for_optional) ||
                            name == "error" || name == "errors";
      if ((is_reply_ && *property["writeOnly"] == true) || (!is_required && is_spare)) continue;
      if (leads_to_more(name) && (is_reply_ || !is_required)) {
        if (is_required || may_be_null(*property))
          object[name] =
              has_type(*property, "string") && !may_be_null(*property) ? json::value("") : json::value();
      } else if (auto value = sample(property, name, depth + 1); value || is_required) {
        object[name] = value.value_or(nullptr);
      }
    }
    const auto* least = (*schema["minProperties"]).if_int64();
    for (auto place = std::ssize(object); least && place < std::min(*least, most_items); ++place)
      object["key" + std::to_string(place)] =
          sample(schema["additionalProperties"], "", depth + 1).value_or(nullptr);
    return object;
  }

  static constexpr std::int64_t most_items = 20;

  const SchemaResolver& resolve_;
  bool is_reply_;
  std::vector<const json::value*> open_;
  int steps_ = 0;
  std::size_t bytes_ = 0;  ///< of the values that were copied
};

}  // namespace

json::value sample_reply(SchemaPart schema, const SchemaResolver& resolve) {
  return Sampler(resolve, true).sample(schema, "", 0).value_or(json::object());
}

json::value sample_value(const json::value& written) {
  json::value schema = written;
  add_usual_spellings(schema);
  const SchemaResolver resolve = [&](SchemaPart part) {
    constexpr int most_hops = 20;
    for (int hops = 0; hops < most_hops && text_in(*part["$ref"]).starts_with('#'); ++hops) {
      boost::system::error_code error;
      const auto* found = schema.find_pointer(text_in(*part["$ref"]).substr(1), error);
      part = found ? part.with(*found) : part["$ref"];
    }
    return part;
  };
  return Sampler(resolve, false).sample({&schema, nullptr}, "", 0).value_or(json::object());
}

}  // namespace brownout
