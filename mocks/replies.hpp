#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "mocks/arrival.hpp"
#include "mocks/template.hpp"

namespace brownout {

/// The reply with its placeholders replaced, each escaped for where it stands.
Reply filled_in(const Reply& pattern, const Lookup& lookup);

/// A route's own reply to a request.
Reply render_reply(const ReplySpec& spec, const Api* api, const Arrival& arrival, const Lookup& lookup);

/// How long a reply asks the client to wait, in any spelling. A senseless hint asks for nothing.
std::optional<Duration> hinted_wait(const Pairs& headers, std::chrono::system_clock::time_point sent);

}  // namespace brownout
