#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace brownout {

/// In any of its usual spellings.
bool is_localhost(std::string_view name);
/// The pattern for one port of this machine, which leaves its other servers alone.
std::string localhost_at(std::uint16_t port);

/// "api.shop.test", "*.shop.test", "*", an IP address or "localhost:3000", as it is compared. Throws
/// std::invalid_argument, which says what to write.
std::string parse_host_pattern(std::string_view text);

/// How closely the best of the patterns fits the name; 0 if none does. A star stands for one label or
/// several.
std::size_t host_fit(std::span<const std::string> patterns, std::string_view name);

/// "api_shop_test"
std::string upstream_name_for(std::string_view host);

}  // namespace brownout
