#include "mocks/http/date.hpp"

#include <array>
#include <ctime>

#include <fmt/chrono.h>

namespace brownout {
namespace {

/// In the order of DateSpelling.
constexpr std::array date_patterns{"%a, %d %b %Y %H:%M:%S GMT", "%A, %d-%b-%y %H:%M:%S GMT",
                                   "%a %b %e %H:%M:%S %Y"};

}  // namespace

std::string http_date(std::chrono::sys_seconds moment, DateSpelling spelling) {
  const auto pattern = fmt::format("{{:{}}}", date_patterns.at(static_cast<std::size_t>(spelling)));
  return fmt::format(fmt::runtime(pattern), fmt::gmtime(std::time_t{moment.time_since_epoch().count()}));
}

std::string_view date_header(std::chrono::system_clock::time_point calendar) {
  thread_local std::chrono::sys_seconds second{};
  thread_local std::string text;
  const auto now = std::chrono::floor<std::chrono::seconds>(calendar);
  if (text.empty() || now != second) text = http_date(second = now);
  return text;
}

std::optional<std::chrono::sys_seconds> parse_http_date(const std::string& text) {
  for (const char* pattern : date_patterns) {
    std::tm parts{};
    const char* end = strptime(text.c_str(), pattern, &parts);
    if (end && *end == '\0') return std::chrono::sys_seconds(std::chrono::seconds(timegm(&parts)));
  }
  return std::nullopt;
}

}  // namespace brownout
