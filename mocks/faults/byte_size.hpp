#pragma once

#include <optional>
#include <string_view>

namespace brownout {

/// The bytes in a text such as "10 kB", "2 MiB" or "512 kbit".
std::optional<double> parse_byte_size(std::string_view text);

}  // namespace brownout
