#include <algorithm>
#include <array>
#include <charconv>
#include <locale>
#include <sstream>
#include <vector>

#include <brownout/resilience/http.hpp>
#include <fmt/format.h>

#include "letters.hpp"
#include "waits.hpp"

namespace brownout::resilience {
namespace {

namespace chrono = std::chrono;
using detail::split;
using Seconds = chrono::duration<double>;

std::optional<int> parse_integer(std::string_view word) {
  int number = 0;
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), number);
  if (error != std::errc() || end != word.data() + word.size()) return std::nullopt;
  return number;
}

/// Through a stream, because libc++ 19 has no std::from_chars for a double.
std::optional<double> parse_decimal(std::string_view text) {
  const std::vector<std::string_view> words = split(text, " \t");
  if (words.size() != 1 || words[0].find_first_not_of("0123456789.eE+-") != std::string_view::npos)
    return std::nullopt;
  std::istringstream stream{std::string(words[0])};
  stream.imbue(std::locale::classic());
  double number = 0;
  if (!(stream >> number) || !stream.eof()) return std::nullopt;
  return number;
}

/// RFC 9110: a two-digit year that seems more than 50 years ahead is in the past.
int full_year(int two_digits, Date now) {
  const int limit = static_cast<int>(chrono::year_month_day(chrono::floor<chrono::days>(now)).year()) + 50;
  return limit - (limit - two_digits) % 100;
}

std::optional<chrono::sys_seconds> parse_date(std::string_view text, Date now) {
  static constexpr std::array<std::string_view, 12> months{"Jan", "Feb", "Mar", "Apr", "May", "Jun",
                                                           "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"};
  std::vector<std::string_view> words = split(text, " \t,-:");
  // asctime's order becomes that of the other two: weekday, day, month, year, hour, minute, second, zone.
  if (words.size() == 7)
    words = {words[0], words[2], words[1], words[6], words[3], words[4], words[5], "GMT"};
  if (words.size() != 8 || words[7] != "GMT") return std::nullopt;
  const auto field = [&words](std::size_t index, int most) {
    const int number = parse_integer(words[index]).value_or(-1);
    return number <= most ? number : -1;
  };
  const int day = field(1, 31);
  const int year = field(3, 9999);
  const int hour = field(4, 23);
  const int minute = field(5, 59);
  const int second = field(6, 60);
  if (std::min({day, year, hour, minute, second}) < 0) return std::nullopt;
  const auto month = static_cast<int>(std::ranges::find(months, words[2]) - months.begin()) + 1;
  const auto date = chrono::year(words[3].size() == 2 ? full_year(year, now) : year) / month / day;
  if (!date.ok()) return std::nullopt;
  return chrono::sys_days(date) + chrono::hours(hour) + chrono::minutes(minute) + chrono::seconds(second);
}

bool sensible(Seconds wait) { return wait.count() >= 0 && wait <= chrono::years(1); }

std::optional<Duration> parse_wait(std::string_view text, Duration unit) {
  const std::optional<double> count = parse_decimal(text);
  if (!count || !sensible(Seconds(unit) * *count)) return std::nullopt;
  return chrono::round<Duration>(unit * *count);
}

}  // namespace

std::optional<Duration> detail::wait_for_reset(std::string_view text, Date now) {
  const std::optional<double> number = parse_decimal(text);
  if (!number) return std::nullopt;
  // No wait is as long as 10^9 seconds, and no moment of ours as late as 10^12.
  Seconds wait(*number < 1e12 ? *number : *number / 1000);
  if (*number >= 1e9) wait -= now.time_since_epoch();
  if (!sensible(wait)) return std::nullopt;
  return chrono::ceil<chrono::milliseconds>(wait);
}

std::optional<Duration> retry_hint(const RetryHeaders& headers, Date now) {
  if (const auto wait = parse_wait(headers.retry_after_ms, chrono::milliseconds(1))) return wait;
  if (const auto wait = parse_wait(headers.retry_after, chrono::seconds(1))) return wait;
  const auto until = parse_date(headers.retry_after, now);
  if (!until) return std::nullopt;
  // Whole seconds first: a date in the year 9999 does not fit in nanoseconds.
  const auto sent = parse_date(headers.date, now);
  const chrono::seconds whole = *until - sent.value_or(chrono::floor<chrono::seconds>(now));
  if (!sensible(whole)) return std::nullopt;
  const Duration wait = sent ? Duration(whole) : *until - now;
  if (wait < Duration::zero()) return std::nullopt;
  return wait;
}

std::optional<Error> http_error(int status, const RetryHeaders& headers, Date now) {
  if (status < 100) return Error::transient("connection", "there was no reply");
  if (status < 400) return std::nullopt;
  Error error{.type = "status", .message = fmt::format("HTTP {}", status), .status = status};
  const bool failed_at_work = status >= 500 && status != 501 && status != 505;
  const bool passing =
      failed_at_work || status == 408 || status == 409 || status == 421 || status == 425 || status == 429;
  if (headers.should_retry == "true" || (passing && headers.should_retry != "false")) {
    error.retry_after = retry_hint(headers, now);
    const bool throttled = status == 429 || (status == 503 && error.retry_after);
    error.kind = throttled ? ErrorKind::throttled : ErrorKind::transient;
  }
  // A 409 is what a repeated key gets while the first request is still at work. A proxy sends a bare 503 also
  // for a request that it passed on; only a hint says that the request was turned away.
  error.maybe_applied = status == 409 || (failed_at_work && error.kind != ErrorKind::throttled);
  return error;
}

}  // namespace brownout::resilience
