#include "core/base/json_path.hpp"

#include <algorithm>
#include <charconv>

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/base/strings.hpp"

namespace brownout {
namespace {

namespace json = boost::json;

std::optional<std::size_t> array_index(const json::array& array, std::string_view name) {
  std::size_t index = 0;
  const auto [end, error] = std::from_chars(name.data(), name.data() + name.size(), index);
  if (error != std::errc{} || end != name.data() + name.size() || index >= array.size()) return std::nullopt;
  return index;
}

template <class Value>
Value* descend(Value* value, std::string_view path) {
  for (const auto name : split(path, '.')) {
    if (auto* array = value->if_array()) {
      const auto index = array_index(*array, name);
      value = index ? &(*array)[*index] : nullptr;
    } else {
      value = value->is_object() ? value->get_object().if_contains(name) : nullptr;
    }
    if (!value) break;
  }
  return value;
}

}  // namespace

std::optional<json::value> parse_json(std::string_view text) {
  json::parse_options options;
  options.max_depth = 128;
  boost::system::error_code error;
  auto value = json::parse(text, error, {}, options);
  if (error) return std::nullopt;
  return value;
}

const json::value* find_field(const json::value& root, std::string_view path) { return descend(&root, path); }
json::value* find_field(json::value& root, std::string_view path) { return descend(&root, path); }

void set_field(json::value& root, std::string_view path, json::value value) {
  json::value* place = &root;
  for (const auto name : path.starts_with('@') ? std::vector{path} : split(path, '.'))
    place = &(place->is_object() ? place->get_object() : place->emplace_object())[name];
  *place = std::move(value);
}

bool erase_field(json::value& root, std::string_view path) {
  const auto dot = path.rfind('.');
  const auto name = dot == std::string_view::npos ? path : path.substr(dot + 1);
  auto* parent = find_field(root, path.substr(0, path.size() - name.size()));
  if (parent && parent->is_object()) return parent->get_object().stable_erase(name) > 0;
  const auto index = parent && parent->is_array() ? array_index(parent->get_array(), name) : std::nullopt;
  if (index) parent->get_array().erase(parent->get_array().begin() + *index);
  return index.has_value();
}

std::string as_json(const json::value& value) {
  // Boost.JSON would write 19.99 as 1.999E1, and does not promise to have read the last digits exactly.
  if (value.is_double()) {
    const std::string digits = fmt::format("{:.15g}", value.get_double());
    return digits.find_first_of(".en") == std::string::npos ? digits + ".0" : digits;
  }
  if (!value.is_structured()) return json::serialize(value);
  std::vector<std::string> items;
  if (value.is_array()) {
    std::ranges::transform(value.get_array(), std::back_inserter(items), as_json);
    return fmt::format("[{}]", fmt::join(items, ","));
  }
  for (const auto& field : value.get_object())
    items.push_back(json::serialize(field.key()) + ":" + as_json(field.value()));
  return fmt::format("{{{}}}", fmt::join(items, ","));
}

std::string as_text(const json::value& value) {
  if (value.is_string()) return std::string(value.get_string());
  // 1 and 1.0 are one number in a `ref`, a path or a digest.
  return value.is_double() ? fmt::format("{}", value.get_double()) : as_json(value);
}

bool is_subset(const json::value& part, const json::value& whole) {
  if (part.is_double() || whole.is_double()) {
    return part.is_number() && whole.is_number() && part.to_number<double>() == whole.to_number<double>();
  }
  if (part.is_array() && whole.is_array())
    return std::ranges::equal(part.get_array(), whole.get_array(), is_subset);
  if (!part.is_object() || !whole.is_object()) return part == whole;
  return std::ranges::all_of(part.get_object(), [&](const json::key_value_pair& field) {
    const auto* other = whole.get_object().if_contains(field.key());
    return other && is_subset(field.value(), *other);
  });
}

const boost::json::value& member(const boost::json::object& object, std::string_view key) {
  static const boost::json::value none;
  const auto* found = object.if_contains(key);
  return found ? *found : none;
}

const boost::json::value& member(const boost::json::value& value, std::string_view key) {
  return member(object_in(value), key);
}

std::string_view text_in(const boost::json::value& value) {
  return value.is_string() ? std::string_view(value.get_string()) : "";
}

const boost::json::object& object_in(const boost::json::value& value) {
  static const boost::json::object none;
  return value.is_object() ? value.get_object() : none;
}

const boost::json::array& array_in(const boost::json::value& value) {
  static const boost::json::array none;
  return value.is_array() ? value.get_array() : none;
}

}  // namespace brownout
