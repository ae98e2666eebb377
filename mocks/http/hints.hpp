#pragma once

#include <chrono>
#include <optional>

#include "core/base/duration.hpp"
#include "mocks/http/headers.hpp"

namespace brownout {

/// How long a reply asks the client to wait, in any spelling. A senseless hint asks for nothing.
std::optional<Duration> hinted_wait(const Pairs& headers, std::chrono::system_clock::time_point sent);

}  // namespace brownout
