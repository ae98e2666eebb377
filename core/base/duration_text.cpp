#include "core/base/duration_text.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <stdexcept>

#include <fmt/format.h>

#include "core/base/strings.hpp"

namespace brownout {
namespace {

constexpr std::string_view example = R"(write a number and a unit, such as "250ms", "1.5s" or "1m30s")";

double seconds_in(const std::string& unit) {
  struct Unit {
    double seconds;
    std::string_view names;
  };
  static constexpr std::array units{Unit{1e-6, "us µs μs microsecond microseconds"},
                                    Unit{1e-3, "ms msec msecs millis millisecond milliseconds"},
                                    Unit{1, "s sec secs second seconds"},
                                    Unit{60, "m min mins minute minutes"},
                                    Unit{3600, "h hr hrs hour hours"},
                                    Unit{86400, "d day days"}};
  for (const auto& [seconds, names] : units) {
    if (std::ranges::count(split(names, ' '), unit) > 0) return seconds;
  }
  throw std::invalid_argument(fmt::format(R"("{}" is not a unit; use ms, s, min or h)", unit));
}

/// Word processors and some keyboards put these between a number and its unit.
std::string with_plain_spaces(std::string text) {
  for (const std::string_view space : {"\u00a0", "\u202f", "\u2009"}) {
    for (auto at = text.find(space); at != std::string::npos; at = text.find(space, at))
      text.replace(at, space.size(), " ");
  }
  return text;
}

}  // namespace

Duration parse_duration(std::string_view text) {
  constexpr double longest = 365.0 * 86400;
  const std::string plain = with_plain_spaces(lower(text));
  std::string_view rest = trimmed(plain);
  if (rest.starts_with('-')) throw std::invalid_argument("a duration cannot be negative");
  if (rest.find(',') != std::string_view::npos) {
    throw std::invalid_argument(R"(a comma could mean decimals or thousands; write "1.5s" or "1500ms")");
  }
  double seconds = 0;
  bool first = true;
  do {
    const auto digits = rest.substr(0, rest.find_first_not_of("0123456789."));
    double number = 0;
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
    if (error != std::errc{} || end != digits.data() + digits.size())
      throw std::invalid_argument(std::string(example));
    rest = trimmed(rest.substr(digits.size()));
    const auto unit = rest.substr(0, rest.find_first_of("0123456789. "));
    if (unit.empty() && first && rest.empty()) {
      throw std::invalid_argument(fmt::format(R"(it needs a unit: write "{0}s" or "{0}ms")", digits));
    }
    if (unit.empty()) throw std::invalid_argument(std::string(example));
    seconds += number * seconds_in(std::string(unit));
    rest = trimmed(rest.substr(unit.size()));
    first = false;
  } while (!rest.empty());
  if (seconds > longest) throw std::invalid_argument("a duration is at most 365 days");
  return from_seconds(seconds);
}

std::string duration_to_toml(Duration span) {
  const auto milliseconds = std::chrono::round<std::chrono::milliseconds>(span).count();
  if (milliseconds < 1000) return fmt::format("{}ms", milliseconds);
  return fmt::format("{}s", static_cast<double>(milliseconds) / 1000);
}

}  // namespace brownout
