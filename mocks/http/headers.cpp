#include "mocks/http/headers.hpp"

namespace brownout {

std::optional<std::string_view> find_header(const Pairs& headers, std::string_view name) {
  for (const auto& [key, value] : headers) {
    if (iequals(key, name)) return value;
  }
  return std::nullopt;
}

void erase_header(Pairs& headers, std::string_view name) {
  std::erase_if(headers, [&](const auto& header) { return iequals(header.first, name); });
}

void set_headers(Pairs& headers, const Pairs& others) {
  for (const auto& [name, value] : others) erase_header(headers, name);
  headers.insert(headers.end(), others.begin(), others.end());
}

void set_header(Pairs& headers, std::string_view name, std::string value) {
  erase_header(headers, name);
  headers.emplace_back(name, std::move(value));
}

void add_header(Pairs& headers, std::string_view name, std::string value) {
  if (!find_header(headers, name)) headers.emplace_back(name, std::move(value));
}

bool lists_word(const Pairs& headers, std::string_view name, std::string_view word) {
  for (const auto& [key, value] : headers) {
    if (!iequals(key, name)) continue;
    for (const auto listed : split(value, ',')) {
      if (iequals(trimmed(listed), word)) return true;
    }
  }
  return false;
}

void append_headers(std::string& out, const Pairs& headers) {
  for (const auto& [name, value] : headers) append_all(out, {name, ": ", value, "\r\n"});
}

}  // namespace brownout
