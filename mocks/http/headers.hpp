#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/base/strings.hpp"

namespace brownout {

/// The first value of a header, whatever the case of its name.
std::optional<std::string_view> find_header(const Pairs& headers, std::string_view name);
void set_header(Pairs& headers, std::string_view name, std::string value);
/// Unless it has one of that name.
void add_header(Pairs& headers, std::string_view name, std::string value);
/// Whether any header of that name lists this word.
bool lists_word(const Pairs& headers, std::string_view name, std::string_view word);
/// `others` may have several of one name.
void set_headers(Pairs& headers, const Pairs& others);
void erase_header(Pairs& headers, std::string_view name);

void append_headers(std::string& out, const Pairs& headers);

}  // namespace brownout
