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

std::optional<ServerEvent> take_event(std::string_view& events) {
  const auto end = events.find("\n\n");
  if (end == std::string_view::npos) return std::nullopt;
  ServerEvent event;
  for (const auto line : split(events.substr(0, end), '\n')) {
    if (line.starts_with("event: ")) event.name = line.substr(line.find(' ') + 1);
    if (line.starts_with("data: ")) event.data = line.substr(line.find(' ') + 1);
  }
  events.remove_prefix(end + 2);
  return event;
}

void reframe_events(Delivery& delivery, std::string_view type,
                    std::string (*frame)(std::string_view, std::string_view)) {
  const auto reframed = [&](std::string_view events) {
    std::string bytes;
    while (const auto event = take_event(events)) bytes += frame(event->name, event->data);
    return bytes.append(events);
  };
  delivery.last_event = reframed(delivery.last_event);
  if (!delivery.reply || find_header(delivery.reply->headers, "Content-Type") != "text/event-stream") return;
  set_header(delivery.reply->headers, "Content-Type", std::string(type));
  delivery.reply->body = reframed(delivery.reply->body);
}

std::string plain_error_event() { return format_event("error", R"({"error":"The stream failed"})"); }

}  // namespace brownout
