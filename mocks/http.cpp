#include "mocks/http.hpp"

#include <algorithm>
#include <array>

#include <boost/beast/http/status.hpp>
#include <fmt/format.h>

#include "mocks/spelling.hpp"
#include "mocks/template.hpp"

namespace brownout {

std::optional<std::string_view> find_header(const Pairs& headers, std::string_view name) {
  for (const auto& [key, value] : headers) {
    if (key.size() == name.size() && same_letters(key, name)) return value;
  }
  return std::nullopt;
}

void erase_header(Pairs& headers, std::string_view name) {
  std::erase_if(headers, [&](const auto& header) { return same_letters(header.first, name); });
}

void set_header(Pairs& headers, std::string_view name, std::string value) {
  erase_header(headers, name);
  headers.emplace_back(name, std::move(value));
}

Reply json_reply(int status, std::string body) {
  return {.status = status, .headers = {{"Content-Type", "application/json"}}, .body = std::move(body)};
}

Reply error_reply(int status, std::string_view message) {
  return json_reply(status, fmt::format(R"({{"error":"{}"}})", escape(message, Place::json)));
}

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

std::string_view reason_phrase(int status) {
  namespace http = boost::beast::http;
  const auto known = http::int_to_status(static_cast<unsigned>(status));
  if (known == http::status::unknown) return "Status";
  const auto phrase = http::obsolete_reason(known);
  return {phrase.data(), phrase.size()};
}

void append_headers(std::string& out, const Pairs& headers) {
  for (const auto& [name, value] : headers) out.append(name).append(": ").append(value).append("\r\n");
}

std::string http_date(std::chrono::sys_seconds moment, DateSpelling spelling) {
  using namespace std::chrono;
  static constexpr std::array days_of_week{"Sunday",   "Monday", "Tuesday", "Wednesday",
                                           "Thursday", "Friday", "Saturday"};
  static constexpr std::array month_names{"Jan", "Feb", "Mar", "Apr", "May", "Jun",
                                          "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"};
  const auto midnight = floor<days>(moment);
  const year_month_day date{midnight};
  const hh_mm_ss parts{moment - midnight};
  const auto* name = days_of_week.at(weekday{midnight}.c_encoding());
  const auto* month = month_names.at(unsigned{date.month()} - 1);
  const unsigned day{date.day()};
  const int year{date.year()};
  const auto time = fmt::format("{:02}:{:02}:{:02}", parts.hours().count(), parts.minutes().count(),
                                parts.seconds().count());
  if (spelling == DateSpelling::rfc850) {
    return fmt::format("{}, {:02}-{}-{:02} {} GMT", name, day, month, year % 100, time);
  }
  if (spelling == DateSpelling::asctime)
    return fmt::format("{:.3} {} {:2} {} {}", name, month, day, time, year);
  return fmt::format("{:.3}, {:02} {} {} {} GMT", name, day, month, year, time);
}

}  // namespace brownout
