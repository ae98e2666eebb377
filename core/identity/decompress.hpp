#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace brownout {

/// What gzip or zlib made these bytes from. Nothing if they are damaged or cut, or if that is over
/// `most_bytes`.
std::optional<std::string> decompressed(std::string_view bytes, std::size_t most_bytes);
/// As much of it as can be had, and not much more than `most_bytes`. Empty if they are neither.
std::string decompressed_start(std::string_view bytes, std::size_t most_bytes);

std::string gzipped(std::string_view bytes);

}  // namespace brownout
