#pragma once

#include <cctype>
#include <string_view>

namespace brownout {

/// Whether a header, query field or variable of this name holds a credential.
bool is_credential_name(std::string_view name);

inline bool is_name_character(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) || c == '_' || c == '-';
}

}  // namespace brownout
