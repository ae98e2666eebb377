#include "mocks/http/hints.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "mocks/http/date.hpp"

namespace brownout {
namespace {

std::optional<double> plain_number(std::string_view text) {
  double number = 0;
  const auto [end, error] =
      std::from_chars(text.data(), text.data() + text.size(), number, std::chars_format::fixed);
  const bool whole = error == std::errc{} && end == text.data() + text.size();
  return whole && std::isfinite(number) && number >= 0 ? std::optional(number) : std::nullopt;
}

}  // namespace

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
  const auto whole_seconds = (*date - second).count();
  return std::max(Duration::zero(), from_seconds(static_cast<double>(whole_seconds)) - (sent - second));
}

}  // namespace brownout
