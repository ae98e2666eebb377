#pragma once

#include <chrono>
#include <optional>

#include "core/base/duration.hpp"
#include "mocks/http/message.hpp"

namespace brownout {

/// How long a reply asks the client to wait, in any spelling. A senseless hint asks for nothing.
std::optional<Duration> hinted_wait(const Pairs& headers, std::chrono::system_clock::time_point sent);

/// The same, or in the body, where Google's APIs put it.
std::optional<Duration> hinted_wait(const Reply& reply, std::chrono::system_clock::time_point sent);

/// Moves the moments that a real server names into the calendar of a subject for which time was skipped.
void move_dates(Pairs& headers, Duration skipped);

/// An error that no retry can cure: by its status, unless its headers or its error code say otherwise.
bool is_permanent(const Reply& reply);

}  // namespace brownout
