#pragma once

#include <optional>
#include <string_view>

#include <brownout/resilience/clock.hpp>

namespace brownout::resilience::detail {

/// A rate limit's reset, which is a wait in seconds, or a moment in seconds or milliseconds since 1970.
std::optional<Duration> wait_for_reset(std::string_view text, Date now);

}  // namespace brownout::resilience::detail
