#include "core/base/placeholders.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include <boost/json/serialize.hpp>
#include <boost/json/string.hpp>

#include "core/base/percent.hpp"
#include "core/base/strings.hpp"

namespace brownout {
namespace {

bool is_alphanumeric(unsigned char c) {
  return (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

bool is_one_of(unsigned char c, std::string_view marks) {
  return is_alphanumeric(c) || marks.find(static_cast<char>(c)) != std::string_view::npos;
}

bool is_placeholder_name(std::string_view name) {
  const auto fits = [](unsigned char c) { return c >= 0x80 || is_one_of(c, "._-"); };
  return !name.empty() && name.front() != '.' && std::ranges::all_of(name, fits);
}

struct Placeholder {
  std::string_view name;
  std::size_t begin;
  std::size_t end;
};

std::optional<Placeholder> first_placeholder(std::string_view text) {
  constexpr std::size_t longest_name = 256;
  for (auto open = text.find("{{"); open != std::string_view::npos; open = text.find("{{", open + 1)) {
    const auto inside = text.substr(open + 2, longest_name);
    const auto close = inside.find("}}");
    if (close == std::string_view::npos) continue;
    if (const auto name = trimmed(inside.substr(0, close)); is_placeholder_name(name))
      return Placeholder{name, open, open + close + 4};
  }
  return std::nullopt;
}

constexpr auto control_characters = [] {
  std::array<char, 33> all{};
  std::iota(all.begin(), all.end(), 0);
  all.back() = 0x7f;
  return all;
}();

std::string shell_word(std::string_view value) {
  const auto plain = [](unsigned char c) { return is_one_of(c, "_-+=./:,@%"); };
  if (!value.empty() && std::ranges::all_of(value, plain)) return std::string(value);
  std::string out = "'";
  for (const char c : value) out += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return out + "'";
}

std::string json_inside(std::string_view value) {
  const auto plain = [](unsigned char c) { return c >= ' ' && c != '"' && c != '\\'; };
  if (std::ranges::all_of(value, plain)) return std::string(value);
  const auto quoted = boost::json::serialize(boost::json::string(value));
  return quoted.substr(1, quoted.size() - 2);
}

}  // namespace

std::string escape(std::string_view value, Escaping place) {
  switch (place) {
    case Escaping::json:
      return json_inside(value);
    case Escaping::header:
      return percent_encoded(value, {control_characters.data(), control_characters.size()});
    case Escaping::url:
      return url_encoded(value);
    case Escaping::shell:
      return shell_word(value);
    case Escaping::text:
      break;
  }
  return std::string(value);
}

std::string expand(std::string_view text, const Lookup& lookup, Escaping place) {
  std::string out;
  while (const auto found = first_placeholder(text)) {
    const auto value = lookup(found->name);
    out += text.substr(0, value ? found->begin : found->end);
    if (value) out += escape(*value, place);
    text.remove_prefix(found->end);
  }
  out += text;
  return out;
}

std::vector<std::string> placeholders(std::string_view text) {
  std::vector<std::string> names;
  while (const auto found = first_placeholder(text)) {
    names.emplace_back(found->name);
    text.remove_prefix(found->end);
  }
  return names;
}

}  // namespace brownout
