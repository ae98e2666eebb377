#pragma once

#include <cctype>
#include <string_view>

namespace brownout {

/// What the name of a header, field, option or variable says of its value.
enum class Secrecy {
  none,      ///< `sort_key`, `token_url`, `author`
  possible,  ///< `key`, `session`, `stripe_key`: it may be an ordinary word
  certain,   ///< `DB_PASS`, `API_KEY_PROD`, `clientSecret`
};

Secrecy secrecy_of(std::string_view name);

/// For headers, options and variables, where a name that may be a credential's nearly always is.
inline bool is_credential_name(std::string_view name) { return secrecy_of(name) != Secrecy::none; }

/// For the fields of a query or a body, where a name that leaves it open needs a value that looks the part.
bool is_credential(std::string_view name, std::string_view value);

/// An id of Twilio's form: two capitals and 32 hexadecimal digits.
bool is_sid(std::string_view value);

/// Whether it has a stretch that no person would write as a word or a number.
bool looks_generated(std::string_view value);

/// Letters only, and none that look generated.
bool is_one_word(std::string_view value);

inline bool is_name_character(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) || c == '_' || c == '-';
}

/// Whether a field of this name holds what its neighbours describe, as "value" does.
bool holds_labelled_value(std::string_view name);
/// Whether such a neighbour, `name`: `label`, says that `value` is a secret: "Name": "/prod/db/password",
/// "Type": "SecureString", "sensitive": true.
bool labels_secret(std::string_view name, std::string_view label, std::string_view value);

}  // namespace brownout
