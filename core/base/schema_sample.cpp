#include "core/base/schema_sample.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <optional>
#include <ranges>

#include "core/base/schema_plain_values.hpp"
#include "core/base/strings.hpp"

namespace brownout {
namespace {

namespace json = boost::json;

bool leads_to_more(std::string_view name) {
  const std::string plain = lower(name);
  return plain.starts_with("next") || plain.ends_with("cursor") || plain.starts_with("continu") ||
         plain.ends_with("pagetoken") || plain.ends_with("page_token");
}

/// Swagger gives only the name.
std::string_view discriminating_property(const json::value& schema) {
  const auto& discriminator = member(schema, "discriminator");
  return text_in(discriminator.is_string() ? discriminator : member(discriminator, "propertyName"));
}

/// The value by which a discriminator names the schema that `reference` leads to.
std::string name_of_schema(const json::value& parent, std::string_view reference) {
  const auto last_part = [](std::string_view text) { return text.substr(text.find_last_of("/#") + 1); };
  for (const auto& [name, target] : object_in(member(member(parent, "discriminator"), "mapping"))) {
    if (last_part(text_in(target)) == last_part(reference)) return name;
  }
  return std::string(last_part(reference).substr(
      0, last_part(reference).rfind(reference.find('#') == std::string_view::npos ? '.' : '/')));
}

/// Its clients choose the type to decode by these two fields.
void name_kind_of_kubernetes(json::object& object, const json::value& schema) {
  const auto& kinds = array_in(member(schema, "x-kubernetes-group-version-kind"));
  if (kinds.empty()) return;
  const std::string group(text_in(member(kinds.front(), "group")));
  object["kind"] = member(kinds.front(), "kind");
  object["apiVersion"] = (group.empty() ? "" : group + "/").append(text_in(member(kinds.front(), "version")));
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

  enum class Role { whole, part };  ///< of an `allOf`

  Sampler(const ReferenceFollower& follow, bool is_reply) : follow_(follow), is_reply_(is_reply) {}

  /// Nothing where a schema comes within itself, or the value has grown as large as it may.
  std::optional<json::value> sample(Part schema, std::string_view name, int depth, Role role = Role::whole) {
    constexpr std::size_t most_open = 80;
    constexpr int most_steps = 5000;
    constexpr std::size_t most_bytes = 1 << 20;
    const bool refers = (*schema["$ref"]).is_string();
    steps_ += refers ? 0 : 1;
    if (std::ranges::count(open_, schema.value) > 0 || open_.size() == most_open || steps_ > most_steps ||
        bytes_ > most_bytes)
      return std::nullopt;
    open_.push_back(schema.value);
    auto value = given(*schema);
    if (value) bytes_ += as_json(*value).size();
    if (!value) value = refers ? referred_to(schema, name, depth, role) : built(schema, name, depth);
    open_.pop_back();
    return value;
  }

 private:
  Part resolved(Part schema) const {
    constexpr int most_hops = 20;
    for (int hops = 0; hops < most_hops && (*schema["$ref"]).is_string(); ++hops)
      schema = follow_(schema, text_in(*schema["$ref"]));
    return schema;
  }

  /// What stands beside a `$ref` holds too.
  std::optional<json::value> referred_to(Part schema, std::string_view name, int depth, Role role) {
    const auto reference = text_in(*schema["$ref"]);
    const Part target = follow_(schema, reference);
    auto value = sample(target, name, depth, role);
    if (value && value->is_primitive() && !given(*target)) {
      json::object both = object_in(*target);
      for (const auto& [key, constraint] : object_in(*schema)) both[key] = constraint;
      if (value->is_number() && !both.contains("allOf")) return plain_number(both);
      if (value->is_string() && has_type(*target, "string")) return plain_text(both, name);
    }
    if (!value || !value->is_object()) return value;
    merge(value->get_object(), properties_of(schema, depth));
    if (role == Role::whole && !given(*target)) discriminate(*value, target, reference, depth);
    return value;
  }

  /// The schema itself, or the one that it extends, if that has a discriminator.
  std::optional<Part> base_of(Part schema, int hops = 0) const {
    constexpr int most_hops = 4;
    if (!discriminating_property(*schema).empty()) return schema;
    for (const auto& part :
         array_in(*schema[hops < most_hops ? "allOf" : ""]) | std::views::take(most_hops)) {
      if (const auto base = base_of(resolved(schema.with(part)), hops + 1)) return base;
    }
    return std::nullopt;
  }

  /// A schema that extends another says which it is. One that only others extend becomes the first of them.
  void discriminate(json::value& value, Part schema, std::string_view reference, int depth) {
    const auto base = base_of(schema);
    if (!base || !(*schema["oneOf"]).is_null() || !(*schema["anyOf"]).is_null()) return;
    std::string kind = name_of_schema(**base, reference);
    const auto& mapping = object_in(*schema["discriminator"]["mapping"]);
    if (!mapping.empty() && !mapping.contains(kind)) {
      kind = mapping.begin()->key();
      const std::string target(text_in(mapping.begin()->value()));
      const bool is_name = target.find_first_of("/#.") == std::string::npos;
      const auto child =
          sample(follow_(schema, is_name ? "#/components/schemas/" + target : target), "", depth, Role::part);
      merge(value.get_object(), object_in(child.value_or(nullptr)));
    }
    set_kind(value.get_object(), discriminating_property(**base), kind, schema, **base);
  }

  /// Unless the schema fixes a value of its own, and no mapping says otherwise.
  void set_kind(json::object& value, std::string_view property, const std::string& kind, Part schema,
                const json::value& base) const {
    const json::value& own = *resolved(resolved(schema)["properties"][property]);
    const bool is_fixed = !member(own, "const").is_null() || array_in(member(own, "enum")).size() == 1;
    if (!is_fixed || object_in(member(member(base, "discriminator"), "mapping")).contains(kind))
      value[property] = kind;
  }

  static void merge(json::object& whole, const json::object& part) {
    for (const auto& [key, value] : part) whole[key] = value;
  }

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
        make_distinct(*item, array_in(*resolved(schema["items"])["enum"]), items.size());
      items.push_back(std::move(*item));
    }
    return items;
  }

  /// All of `allOf`, and the first of `oneOf` or `anyOf` that is not null, with the schema's own properties.
  std::optional<json::value> of_its_parts(Part schema, std::string_view name, int depth) {
    std::vector<json::value> parts;
    for (const auto* key : {"allOf", "oneOf", "anyOf"}) {
      for (const auto& option : array_in(*schema[key])) {
        const bool is_choice = std::string_view(key) != "allOf";
        auto value = sample(schema.with(option), name, depth, is_choice ? Role::whole : Role::part);
        if (!value || value->is_null()) continue;
        const auto property = discriminating_property(*schema);
        const auto reference = text_in(member(option, "$ref"));
        if (is_choice && value->is_object() && !property.empty() && !reference.empty())
          set_kind(value->get_object(), property, name_of_schema(*schema, reference), schema.with(option),
                   *schema);
        parts.push_back(std::move(*value));
        if (is_choice) break;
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
      merge(whole, part.get_object());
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
      const Part property = resolved(schema.with(written));
      const bool is_spare = depth > deepest_optional || (depth > 0 && steps_ > steps_for_optional) ||
                            is_among(name, {"error", "errors", "deleted_at", "deletionTimestamp"});
      if ((is_reply_ && (*property["writeOnly"] == true || member(written, "writeOnly") == true)) ||
          (!is_required && is_spare))
        continue;
      if (leads_to_more(name) && (is_reply_ || !is_required)) {
        if (is_required || may_be_null(*property))
          object[name] =
              has_type(*property, "string") && !may_be_null(*property) ? json::value("") : json::value();
      } else if (auto value = sample(schema.with(written), name, depth + 1); value || is_required) {
        object[name] = value.value_or(nullptr);
      }
    }
    name_kind_of_kubernetes(object, *schema);
    const auto* least = (*schema["minProperties"]).if_int64();
    for (auto place = std::ssize(object); least && place < std::min(*least, most_items); ++place)
      object["key" + std::to_string(place)] =
          sample(schema["additionalProperties"], "", depth + 1).value_or(nullptr);
    return object;
  }

  static constexpr std::int64_t most_items = 20;

  const ReferenceFollower& follow_;
  bool is_reply_;
  std::vector<const json::value*> open_;
  int steps_ = 0;
  std::size_t bytes_ = 0;  ///< of the values that were copied
};

}  // namespace

const json::value* find_in_document(const json::value& document, std::string_view fragment) {
  boost::system::error_code error;
  if (fragment.empty() || fragment.starts_with('/')) return document.find_pointer(fragment, error);
  if (text_in(member(document, "$anchor")) == fragment) return &document;
  const json::value* found = nullptr;
  for (const auto& field : object_in(document))
    found = found ? found : find_in_document(field.value(), fragment);
  for (const auto& item : array_in(document)) found = found ? found : find_in_document(item, fragment);
  return found;
}

json::value sample_reply(SchemaPart schema, const ReferenceFollower& follow) {
  return Sampler(follow, true).sample(schema, "", 0).value_or(json::object());
}

json::value sample_value(const json::value& written) {
  json::value schema = written;
  add_usual_spellings(schema);
  const ReferenceFollower follow = [&](SchemaPart from, std::string_view reference) {
    const auto* found = reference.starts_with('#') ? find_in_document(schema, reference.substr(1)) : nullptr;
    return found ? from.with(*found) : from[""];
  };
  return Sampler(follow, false).sample({&schema, nullptr}, "", 0).value_or(json::object());
}

}  // namespace brownout
