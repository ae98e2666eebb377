#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace brownout {

/// "api.shop.test", "*.shop.test", "*" or an IP address, as it is compared. Throws std::invalid_argument,
/// which says what to write.
std::string parse_host_pattern(std::string_view text);

/// How closely the best of the patterns fits the name; 0 if none does. A star stands for one label or
/// several.
std::size_t host_fit(std::span<const std::string> patterns, std::string_view name);

/// "api_shop_test"
std::string upstream_name_for(std::string_view host);

}  // namespace brownout
