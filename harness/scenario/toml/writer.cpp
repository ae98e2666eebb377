#include "harness/scenario/toml/writer.hpp"

#include <limits>

#include <boost/json/value.hpp>
#include <toml.hpp>

#include "core/base/bad_input.hpp"

namespace brownout {
namespace {

toml::value to_toml(const boost::json::value& value) {
  if (value.is_null()) throw BadInput("a fault cannot hold null; leave the key out");
  if (value.is_string()) return std::string(value.get_string());
  if (value.is_bool()) return value.get_bool();
  if (value.is_int64()) return value.get_int64();
  if (value.is_number()) return value.to_number<double>();
  if (value.is_array()) {
    toml::array items;
    for (const auto& item : value.get_array()) items.push_back(to_toml(item));
    return items;
  }
  toml::table fields;
  for (const auto& field : value.get_object()) fields[field.key()] = to_toml(field.value());
  return fields;
}

std::string format_unfolded(const toml::value& value) {
#if defined(TOML11_VERSION_MAJOR) && TOML11_VERSION_MAJOR >= 4
  return toml::format(value);
#else
  return toml::format(value, std::numeric_limits<std::size_t>::max());
#endif
}

}  // namespace

std::string toml_string(std::string_view text) { return format_unfolded(std::string(text)); }

std::string toml_strings(const std::vector<std::string>& texts) {
  std::string list;
  for (const auto& text : texts) list += (list.empty() ? "" : ", ") + toml_string(text);
  return "[" + list + "]";
}

std::string toml_document(const boost::json::object& keys) { return format_unfolded(to_toml(keys)); }

}  // namespace brownout
