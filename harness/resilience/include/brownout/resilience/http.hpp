#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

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

/// Nothing for a status from 100 to 399; below that there was no reply. 429 is throttled, as is a 503 with a
/// hint; 408, 409, 421, 425 and the other 5xx but 501 and 505 are transient; the rest are permanent. After a
/// 409 or a transient 5xx, a write's fate is unknown.
std::optional<Error> http_error(int status, const RetryHeaders& headers = {},
                                Date now = std::chrono::system_clock::now());

using HttpHeaders = std::vector<std::pair<std::string, std::string>>;

/// The first header of that name, in any letter case; empty if there is none.
std::string_view header_value(const HttpHeaders& headers, std::string_view name);

struct HttpReply {
  int status = 0;
  HttpHeaders headers = {};
  std::string body = {};

  std::string_view header(std::string_view name) const { return header_value(headers, name); }
};

/// As `http_error`, from all that a reply says. It knows the codes and hints of AWS, Stripe and rate
/// limits, and a 4xx with a hint is throttled. A redirect and a spent quota are permanent.
std::optional<Error> reply_error(const HttpReply& reply, Date now = std::chrono::system_clock::now());

/// What the adapters in curl.hpp and beast.hpp send.
struct HttpRequest {
  std::string method = "GET";
  std::string url = {};
  HttpHeaders headers = {};
  std::string body = {};
  /// Whether the server applies a key only once, so that a write of unknown fate may be repeated. By default
  /// it is taken to only inside a `keyed_write`.
  std::optional<bool> deduplicated = {};
  std::optional<bool> idempotent = {};  ///< overrides what the method says, as for a POST that only reads
  std::vector<int> also_ok = {};        ///< statuses that are no error, such as 404 for an undo
  std::function<std::optional<Error>(const HttpReply&)> check = {};  ///< finds a failure in a good reply
  std::string key_header = "Idempotency-Key";
  std::size_t longest_reply = std::size_t{64} << 20;  ///< bytes of body
  std::string ca_file = {};                           ///< certificates to trust in place of the system's
  std::string cert_file = {};                         ///< the client's certificate and its chain, in PEM
  std::string key_file = {};                          ///< its private key, if that is not in `cert_file`
  /// Such as "http://user:password@host:3128", or empty for none. By default the proxy variables say.
  std::optional<std::string> proxy = {};
  Duration connect_timeout = std::chrono::seconds(10);  ///< from the look-up to the end of the handshake
  int most_redirects = 10;
};

}  // namespace brownout::resilience
