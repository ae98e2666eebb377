#include "core/model/secrets.hpp"

#include <algorithm>

#include "core/base/random.hpp"
#include "core/base/strings.hpp"
#include "core/model/credential_names.hpp"

namespace brownout {
namespace {

constexpr std::string_view hidden = "[redacted]";
// A shorter value would hide ordinary words. It is still hidden where its name stands before it.
constexpr std::size_t shortest_secret = 6;
constexpr std::size_t most_secret_bytes = 4 << 20;

/// Where the value lies that follows a credential's name, as offsets into `rest`; equal if there is none.
std::pair<std::size_t, std::size_t> value_after(std::string_view name, std::string_view rest) {
  // As in TOML and in most languages.
  if (rest.starts_with(" = \"") || rest.starts_with(" = '"))
    return {4, std::min(rest.find_first_of("\"'\n", 4), rest.size())};
  const auto mark = rest.find_first_not_of("\"'\\");
  if (mark > 2 || (rest[mark] != '=' && rest[mark] != ':')) return {0, 0};
  const bool colon = rest[mark] == ':';
  const auto header = lower(name);
  const bool header_like =
      header == "authorization" || header == "cookie" || name.find('-') != std::string::npos;
  // "Unexpected token: <" is prose, and a "key" in JSON is seldom a credential.
  if (colon && (header == "key" || (mark == 0 && !header_like && name.find('_') == std::string::npos))) {
    return {0, 0};
  }
  const auto begin = std::min(rest.find_first_not_of(colon ? " \"'\\" : "\"'\\", mark + 1), rest.size());
  const bool quoted = rest[begin - 1] == '"' || rest[begin - 1] == '\'';
  // A number or an object in JSON.
  if (colon && mark > 0 && !quoted) return {0, 0};
  const bool whole_line =
      colon && mark == 0 && (header.ends_with("authorization") || header.ends_with("cookie"));
  const auto* stops = quoted || whole_line ? "\"'\\\r\n" : "\"'\\\r\n &,;}";
  return {begin, std::min(rest.find_first_of(stops, begin), rest.size())};
}

std::string hide_named_values(std::string_view text) {
  std::string out;
  while (!text.empty()) {
    const auto name = text.substr(0, std::ranges::find_if_not(text, is_name_character) - text.begin());
    const auto taken = std::max<std::size_t>(name.size(), 1);
    out += text.substr(0, taken);
    text.remove_prefix(taken);
    if (name.empty() || text.empty() || std::string_view(" =:\"'\\").find(text[0]) == std::string::npos)
      continue;
    const auto [begin, end] =
        is_credential_name(name) ? value_after(name, text) : std::pair<size_t, size_t>{};
    if (begin == end) continue;
    out.append(text.substr(0, begin)).append(hidden);
    text.remove_prefix(end);
  }
  return out;
}

}  // namespace

void Secrets::learn(std::string_view value) {
  if (value.size() < shortest_secret || bytes_ > most_secret_bytes) return;
  auto& alike = values_[digest(value.substr(0, shortest_secret))];
  if (!alike.contains(value) && alike.emplace(value).second) bytes_ += value.size();
}

void Secrets::learn(const Secrets& others) {
  for (const auto& [start, alike] : others.values_) {
    for (const auto& value : alike) learn(value);
  }
}

std::size_t Secrets::secret_at(std::string_view text) const {
  const auto alike = values_.find(digest(text.substr(0, shortest_secret)));
  if (alike == values_.end()) return 0;
  // The longest secret that begins the text sorts last among those that do not sort after it.
  for (auto after = alike->second.upper_bound(text); after != alike->second.begin();) {
    const std::string& value = *--after;
    if (text.starts_with(value)) return value.size();
    text = text.substr(0, std::ranges::mismatch(text, value).in1 - text.begin());
    after = alike->second.upper_bound(text);
  }
  return 0;
}

std::string Secrets::scrub(std::string_view text) const {
  if (values_.empty()) return hide_named_values(text);
  std::string out;
  while (!text.empty()) {
    const auto length = secret_at(text);
    out += length > 0 ? hidden : text.substr(0, 1);
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return hide_named_values(out);
}

}  // namespace brownout
