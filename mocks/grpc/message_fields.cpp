#include "mocks/grpc/message_fields.hpp"

#include <algorithm>

#include "core/base/json_path.hpp"
#include "core/base/strings.hpp"

namespace brownout {
namespace {

std::string without_spelling(std::string_view name) {
  std::string letters = lower(name);
  std::erase(letters, '_');
  return letters;
}

const boost::json::value* field_by_either_name(const boost::json::object& object, std::string_view name) {
  if (const auto* exact = object.if_contains(name)) return exact;
  const auto* found = std::ranges::find(object, without_spelling(name),
                                        [](const auto& field) { return without_spelling(field.key()); });
  return found == object.end() ? nullptr : &found->value();
}

bool fits_value(const boost::json::value& part, const boost::json::value& whole) {
  if (part.is_array() && whole.is_array())
    return std::ranges::equal(part.get_array(), whole.get_array(), fits_value);
  if (!part.is_object() || !whole.is_object()) return as_text(part) == as_text(whole);
  return std::ranges::all_of(part.get_object(), [&](const auto& field) {
    const auto* other = field_by_either_name(whole.get_object(), field.key());
    return other && fits_value(field.value(), *other);
  });
}

}  // namespace

const boost::json::value* find_in_message(const boost::json::value& message, std::string_view path) {
  const bool is_of_first = message.is_array() && !is_digits(path.substr(0, path.find('.')));
  const boost::json::value* value = is_of_first ? find_field(message, "0") : &message;
  for (const auto name : split(path, '.')) {
    if (!value) break;
    value = value->is_object() ? field_by_either_name(value->get_object(), name) : find_field(*value, name);
  }
  return value;
}

bool message_has(const boost::json::value& message, const boost::json::value& part) {
  const auto fits = [&](const boost::json::value& one) { return fits_value(part, one); };
  return message.is_array() ? std::ranges::any_of(message.get_array(), fits) : fits(message);
}

std::string with_proto_names(std::string_view path) {
  std::string spelt;
  for (const char c : path) spelt += c >= 'A' && c <= 'Z' ? "_" + lower({&c, 1}) : std::string(1, c);
  return spelt;
}

}  // namespace brownout
