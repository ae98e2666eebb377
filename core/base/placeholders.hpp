#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// `{{name}}` in replies, arguments and environment. Double braces around anything but a name are plain text.
namespace brownout {

/// Where a value is put, which decides how it is escaped. `json` is the inside of a JSON string.
enum class Escaping { text, json, header, url, shell };

std::string escape(std::string_view value, Escaping place);

/// Gives a name's value, or nothing to leave its braces as they are.
using Lookup = std::function<std::optional<std::string>(std::string_view name)>;

std::string expand(std::string_view text, const Lookup& lookup, Escaping place = Escaping::text);
std::vector<std::string> placeholders(std::string_view text);

}  // namespace brownout
