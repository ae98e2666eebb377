#pragma once

#include <string>
#include <string_view>

#include "mocks/http/delivery.hpp"

namespace brownout {

Reply event_stream(std::string events);
/// One server-sent event. An empty name leaves out the `event:` line.
std::string format_event(std::string_view name, std::string_view data);

struct ServerEvent {
  std::string_view name;
  std::string_view data;
};
/// Takes the first whole one off events that `format_event` has made from one line each.
std::optional<ServerEvent> take_event(std::string_view& events);

inline constexpr std::string_view json_lines_type = "application/x-ndjson";
/// For an API whose streams have another framing. Leaves any other body as it is.
void reframe_events(Delivery& delivery, std::string_view type,
                    std::string (*frame)(std::string_view name, std::string_view data));

/// What a stream of no known API sends when it fails.
std::string plain_error_event();

}  // namespace brownout
