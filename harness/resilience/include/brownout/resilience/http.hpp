#pragma once

#include <optional>
#include <string_view>

#include <brownout/resilience/clock.hpp>
#include <brownout/resilience/error.hpp>

namespace brownout::resilience {

/// The values of the reply's headers that bear on a retry; empty for those that it lacks.
struct RetryHeaders {
  std::string_view retry_after = {};     ///< Retry-After: seconds, or a date in any of HTTP's three spellings
  std::string_view retry_after_ms = {};  ///< retry-after-ms, which wins
  std::string_view date = {};            ///< Date, so that a difference between the clocks does no harm
  std::string_view should_retry = {};    ///< x-should-retry: "true" or "false" overrides the status
};

/// The wait that the headers ask for. A value that does not parse, is negative, lies in the past or is more
/// than a year away is ignored.
std::optional<Duration> retry_hint(const RetryHeaders& headers, Date now);

/// Nothing for a status below 400. 429 is throttled, as is a 503 with a hint; 408, 409, 425 and the other
/// 5xx are transient; the rest are permanent. After a 409, or a 5xx other than 503, a write's fate is
/// unknown.
std::optional<Error> http_error(int status, const RetryHeaders& headers = {},
                                Date now = std::chrono::system_clock::now());

}  // namespace brownout::resilience
