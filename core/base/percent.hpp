#pragma once

#include <string>
#include <string_view>

#include "core/base/strings.hpp"

namespace brownout {

/// All but letters, digits and `-._~` as %XX.
std::string url_encoded(std::string_view text);
/// Only the `special` bytes as %XX. Any other stays, and so does a % that is not among them.
std::string percent_encoded(std::string_view text, std::string_view special);

/// These take what real clients send, so a character that should have been escaped stands for itself.
std::string percent_decoded(std::string_view text);
Pairs parse_query(std::string_view query);

}  // namespace brownout
