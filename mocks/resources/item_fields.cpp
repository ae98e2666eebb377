#include "mocks/resources/item_fields.hpp"

#include <algorithm>
#include <cctype>

#include <fmt/format.h>

#include "core/secrets/names.hpp"
#include "mocks/limits.hpp"

namespace brownout {
namespace {

template <class Object>
auto* member_like(Object& object, std::string_view name) {
  if (auto* exact = object.if_contains(name)) return exact;
  const std::string bare = bare_name(name);
  const auto found =
      std::ranges::find_if(object, [&](const auto& field) { return bare_name(field.key()) == bare; });
  return found == object.end() || bare.empty() ? nullptr : &found->value();
}

/// A form has only texts, and its lists are fields with numbers or nothing in their brackets.
boost::json::value form_as_object(const Pairs& form) {
  boost::json::value fields = boost::json::object();
  for (const auto& [written, value] : form) {
    const std::string name = dotted(written);
    const auto steps = split(name, '.');
    if (!name.ends_with('.') && !steps.empty() && steps.size() <= limits::form_depth &&
        std::ranges::none_of(steps, is_digits))
      set_field(fields, name, boost::json::value(value));
  }
  return fields;
}

/// Labels are sent as their names, and shown as objects.
boost::json::array objects_named(const boost::json::array& names, const boost::json::object& example) {
  boost::json::array objects;
  for (const auto& name : names) {
    auto& object = objects.emplace_back(example).get_object();
    for (const auto* field : {"name", "login", "username", "slug", "id"}) {
      auto* known = object.if_contains(field);
      if (!known || known->kind() != name.kind()) continue;
      *known = name;
      break;
    }
  }
  return objects;
}

void put_in_place_of(boost::json::value& shown, const boost::json::value& sent) {
  constexpr std::size_t most_named_objects = 1000;
  if (shown.is_object() && sent.is_object()) return overlay(shown, sent);
  if (shown.is_null() || sent.is_null() || (shown.is_number() && sent.is_number())) {
    shown = sent;
  } else if (shown.is_array() && sent.is_array()) {
    const auto& before = shown.get_array();
    const auto& after = sent.get_array();
    if (before.empty() || after.empty() || before.front().kind() == after.front().kind()) {
      shown = sent;
    } else if (before.front().is_object() && after.size() <= most_named_objects) {
      shown = objects_named(after, before.front().get_object());
    }
  } else if (shown.is_string() && sent.is_primitive()) {
    shown = as_text(sent);
  } else if (shown.is_primitive() && sent.is_primitive()) {
    const auto typed = parse_json(lower(as_text(sent))).value_or(nullptr);
    if (shown.is_bool() ? typed.is_bool() : typed.is_number()) shown = typed;
  }
}

void replace_links(boost::json::value& value, std::string_view old_link, std::string_view new_link) {
  if (auto* list = value.if_array()) {
    for (auto& entry : *list) replace_links(entry, old_link, new_link);
  } else if (auto* object = value.if_object()) {
    for (auto& field : *object) replace_links(field.value(), old_link, new_link);
  } else if (const auto text = text_in(value); text.starts_with(old_link)) {
    const auto rest = text.substr(old_link.size());
    if (without_format(rest).empty() || rest.find_first_of("/?{") == 0)
      value = std::string(new_link).append(rest);
  }
}

}  // namespace

boost::json::value fields_sent_in(const ParsedRequest& parsed, std::string_view at) {
  const boost::json::value whole = parsed.json() ? *parsed.json() : form_as_object(parsed.form_fields());
  const auto* inner = find_field(whole, at);
  return object_in(inner && inner->is_object() ? *inner : whole);
}

const boost::json::value& field_like(const boost::json::value& item, std::string_view path) {
  static const boost::json::value none;
  const boost::json::value* field = &item;
  for (const auto name : split(path, '.')) field = field ? member_like(object_in(*field), name) : nullptr;
  return field && field != &item ? *field : none;
}

void overlay(boost::json::value& item, const boost::json::value& fields) {
  if (!item.is_object()) return;
  // Only the example's own fields are searched, so that a request with very many takes linear time.
  boost::json::object added;
  for (const auto& [name, sent] : object_in(fields)) {
    if (auto* shown = member_like(item.get_object(), name)) {
      put_in_place_of(*shown, sent);
    } else if (secrecy_of(name) != Secrecy::certain) {
      added[name] = sent;
    }
  }
  item.get_object().insert(added.begin(), added.end());
}

bool has_all_fields(const boost::json::value& item, const boost::json::value& fields) {
  return !object_in(fields).empty() && std::ranges::all_of(object_in(fields), [&](const auto& field) {
    return member_like(object_in(item), field.key()) != nullptr;
  });
}

void set_id(boost::json::value& item, std::string_view field, const std::string& id) {
  auto* shown = field.empty() ? nullptr : find_field(item, field);
  if (!shown || shown->is_structured()) return;
  const boost::json::value typed =
      shown->is_number() ? parse_json(id).value_or(nullptr) : boost::json::value(id);
  if (typed.is_number() == shown->is_number()) *shown = typed;
}

boost::json::value id_like(const boost::json::value& example, std::uint64_t serial) {
  constexpr std::size_t varied = 8;
  if (serial == 0) return example;
  if (example.is_int64())
    return static_cast<std::int64_t>(static_cast<std::uint64_t>(example.get_int64()) + serial);
  std::string text = as_text(example);
  const auto tail = std::string_view(text).substr(text.size() - std::min(text.size(), varied));
  if (is_digits(tail)) {
    const std::string sum = fmt::format("{:0{}}", std::stoull(std::string(tail)) + serial, tail.size());
    text.replace(text.size() - tail.size(), tail.size(), sum);
  } else if (text.size() > varied && looks_generated(text) &&
             std::ranges::all_of(tail, [](unsigned char c) { return std::isalnum(c) != 0; })) {
    text.replace(text.size() - varied, varied, token(mix(digest(text), serial)).substr(0, varied));
  } else {
    text += fmt::format("-{}", serial + 1);
  }
  return boost::json::value(text);
}

std::string url_of(std::string_view origin, const ItemPath& path) {
  std::string url(origin);
  const std::string whole = path.whole();
  for (const auto segment : split(whole, '/')) url.append("/").append(url_encoded(segment));
  return url;
}

void relink(boost::json::value& item, std::string_view origin, const ItemPath& path) {
  const auto collection =
      path.collection.substr(std::min(path.collection.rfind('/'), path.collection.size()));
  for (const auto* field : {"url", "self", "href", "uri", "selfLink", "links.self", "_links.self.href"}) {
    const std::string link(without_format(text_in(field_like(item, field))));
    if (collection.empty() || !link.substr(0, link.rfind('/')).ends_with(collection)) continue;
    return replace_links(item, link, url_of(link.starts_with('/') ? "" : origin, path));
  }
}

}  // namespace brownout
