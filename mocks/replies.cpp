#include "mocks/replies.hpp"

#include <charconv>
#include <cmath>
#include <ctime>

#include "mocks/apis/api.hpp"
#include "mocks/spelling.hpp"

namespace brownout {
namespace {

Place place_of_body(const Pairs& headers) {
  const auto type = lower(find_header(headers, "Content-Type").value_or(""));
  if (type.find("json") != std::string::npos) return Place::json;
  return type.find("urlencoded") != std::string::npos ? Place::url : Place::text;
}

Reply render_events(const std::vector<EventSpec>& events, const Lookup& lookup) {
  std::string stream;
  for (const auto& event : events) {
    stream += format_event(event.name, expand(event.data, lookup, event.json ? Place::json : Place::text));
  }
  return event_stream(std::move(stream));
}

std::optional<double> plain_number(std::string_view text) {
  double number = 0;
  const auto [end, error] =
      std::from_chars(text.data(), text.data() + text.size(), number, std::chars_format::fixed);
  const bool whole = error == std::errc{} && end == text.data() + text.size();
  return whole && std::isfinite(number) && number >= 0 ? std::optional(number) : std::nullopt;
}

std::optional<std::time_t> parse_http_date(const std::string& text) {
  for (const char* form :
       {"%a, %d %b %Y %H:%M:%S GMT", "%A, %d-%b-%y %H:%M:%S GMT", "%a %b %e %H:%M:%S %Y"}) {
    std::tm parts{};
    const char* end = strptime(text.c_str(), form, &parts);
    if (end && *end == '\0') return timegm(&parts);
  }
  return std::nullopt;
}

}  // namespace

Reply filled_in(const Reply& pattern, const Lookup& lookup) {
  Reply reply{.status = pattern.status};
  for (const auto& [name, value] : pattern.headers)
    reply.headers.emplace_back(name, expand(value, lookup, Place::header));
  const bool plain = pattern.body.find("{{") == std::string::npos;
  reply.body = plain ? pattern.body : expand(pattern.body, lookup, place_of_body(pattern.headers));
  return reply;
}

Reply render_reply(const ReplySpec& spec, const Api* api, const Arrival& arrival, const Lookup& lookup) {
  Reply own = filled_in(spec.reply, lookup);
  if (!spec.events && !spec.turn) return own;
  Reply reply;
  if (spec.events) {
    reply = render_events(*spec.events, lookup);
  } else {
    const Turn turn{expand(spec.turn->text, lookup), spec.turn->tool,
                    expand(spec.turn->arguments, lookup, Place::json)};
    reply = api->answer(arrival.route()->endpoint, turn, arrival, lookup("id").value());
  }
  if (reply.status == 200) reply.status = own.status;
  for (auto& [name, value] : own.headers) set_header(reply.headers, name, std::move(value));
  return reply;
}

std::optional<Duration> hinted_wait(const Pairs& headers, std::chrono::system_clock::time_point sent) {
  if (const auto text = find_header(headers, "retry-after-ms")) {
    if (const auto milliseconds = plain_number(*text)) return from_seconds(*milliseconds / 1000);
  }
  const auto text = find_header(headers, "Retry-After");
  if (!text) return std::nullopt;
  if (const auto seconds = plain_number(*text)) return from_seconds(*seconds);
  const auto date = parse_http_date(std::string(*text));
  if (!date) return std::nullopt;
  const auto second = std::chrono::floor<std::chrono::seconds>(sent);
  const auto whole_seconds = *date - second.time_since_epoch().count();
  return std::max(Duration::zero(), from_seconds(static_cast<double>(whole_seconds)) - (sent - second));
}

}  // namespace brownout
