#pragma once

#include <string>
#include <string_view>

#include "mocks/http/message.hpp"

namespace brownout {

Reply event_stream(std::string events);
/// One server-sent event. An empty name leaves out the `event:` line.
std::string format_event(std::string_view name, std::string_view data);

/// What a stream of no known API sends when it fails.
std::string plain_error_event();

}  // namespace brownout
