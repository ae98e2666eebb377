#pragma once

#include <string>
#include <string_view>

#include "core/base/duration.hpp"

namespace brownout {

/// Reads "250ms", "1.5 s", "2 minutes" or "1m30s". Throws std::invalid_argument, which says what to write.
Duration parse_duration(std::string_view text);

/// A spelling that reads back as the same number of milliseconds.
std::string duration_to_toml(Duration span);

}  // namespace brownout
