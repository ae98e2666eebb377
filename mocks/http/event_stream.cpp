#include "mocks/http/event_stream.hpp"

#include <fmt/format.h>

namespace brownout {

Reply event_stream(std::string events) {
  return {.headers = {{"Content-Type", "text/event-stream"}, {"Cache-Control", "no-cache"}},
          .body = std::move(events),
          .streamed = true};
}

std::string format_event(std::string_view name, std::string_view data) {
  std::string event = name.empty() ? "" : fmt::format("event: {}\n", name);
  event += "data: ";
  for (const char c : data) {
    if (c != '\r') event += c;
    if (c == '\n') event += "data: ";
  }
  return event + "\n\n";
}

std::string plain_error_event() { return format_event("error", R"({"error":"The stream failed"})"); }

}  // namespace brownout
