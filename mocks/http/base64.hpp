#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace brownout {

/// Nothing if it is not base64.
std::optional<std::string> from_base64(std::string_view text);
std::string to_base64(std::string_view bytes);

}  // namespace brownout
