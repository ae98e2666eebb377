#include <algorithm>
#include <array>
#include <cmath>

#include <brownout/resilience/retry.hpp>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "letters.hpp"

namespace brownout::resilience {
namespace {

double ticks_of(Duration duration) { return static_cast<double>(duration.count()); }

Duration saturated(double ticks) {
  if (ticks >= 0x1p63) return Duration::max();
  return ticks > 0 ? Duration(std::llround(ticks)) : Duration::zero();
}

/// "503", "50x" or "5xx".
bool is_status_pattern(std::string_view entry) {
  const auto digit_or_x = [](char letter) {
    return detail::is_digit(letter) || detail::to_lower(letter) == 'x';
  };
  return entry.size() == 3 && entry[0] >= '1' && entry[0] <= '5' && std::ranges::all_of(entry, digit_or_x);
}

bool names(std::string_view entry, const Error& error) {
  if (detail::iequals(entry, name_of(error.kind)) || detail::iequals(entry, error.type)) return true;
  if (detail::iequals(entry, "invalid") && error.type == "invalid_reply")
    return true;  // as in scenario files
  const auto fits = [](char wanted, char digit) {
    return wanted == digit || detail::to_lower(wanted) == 'x';
  };
  return error.status != 0 && std::ranges::equal(entry, std::to_string(error.status), fits);
}

constexpr auto library_names = std::to_array<std::string_view>(
    {"transient",       "throttled",    "permanent",  "refused",       "timeout",   "deadline",
     "connection",      "status",       "invalid",    "invalid_reply", "exception", "circuit_open",
     "bulkhead_full",   "rate_limited", "overloaded", "quota",         "too_long",  "certificate",
     "invalid_request", "interrupted",  "journal",    "redirect",      "aborted"});

}  // namespace

Duration backoff(const Retry& retry, int n, Duration last_wait, double draw) {
  const double base = ticks_of(retry.base);
  if (retry.jitter.from_last_wait) {
    const double high = 3 * (n == 0 ? base : std::max(base, ticks_of(last_wait)));
    return std::min(saturated(base + (high - base) * draw), retry.max);
  }
  if (base == 0) return Duration::zero();  // the power may be infinite
  const double capped = std::min(base * std::pow(retry.factor, n), ticks_of(retry.max));
  return saturated(capped * (retry.jitter.low + (retry.jitter.high - retry.jitter.low) * draw));
}

void detail::require_error_name(const std::string& entry) {
  const auto same = [&entry](std::string_view known) { return iequals(entry, known); };
  if (is_status_pattern(entry) || std::ranges::any_of(library_names, same)) return;
  throw std::invalid_argument(
      fmt::format("retry.on: \"{}\" is no status, and none of: {}. For a type of your own, use retry.when",
                  entry, fmt::join(library_names, ", ")));
}

bool covers(const Retry& retry, const Error& error) {
  if (error.kind == ErrorKind::cancelled) return false;
  if (retry.on.empty() && !retry.when)
    return error.kind == ErrorKind::transient || error.kind == ErrorKind::throttled;
  const auto matches = [&error](const std::string& entry) { return names(entry, error); };
  return std::ranges::any_of(retry.on, matches) || (retry.when && retry.when(error));
}

}  // namespace brownout::resilience
