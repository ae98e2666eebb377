#pragma once

#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include <brownout/resilience/clock.hpp>

namespace brownout::resilience {

enum class ErrorKind {
  transient,  ///< the same request may work next time
  throttled,  ///< the same, once the other side has had a rest
  permanent,  ///< no retry can cure it
  refused,    ///< a breaker, bulkhead or rate limiter on this side kept the call from starting
  cancelled,
};

std::string_view name_of(ErrorKind kind);

struct HttpReply;

struct Error {
  ErrorKind kind = ErrorKind::permanent;
  std::string type;  ///< a short, stable name, such as "timeout" or "circuit_open"
  std::string message;
  int status = 0;                               ///< an HTTP status, or 0
  std::optional<Duration> retry_after;          ///< the least time to wait before trying again
  bool maybe_applied = true;                    ///< if this was a write, it may have taken effect
  std::exception_ptr cause;                     ///< the exception that it was made from
  std::string source;                           ///< the name of the innermost policy that gave up
  int attempts = 0;                             ///< how many attempts that policy made
  std::vector<Error> suppressed;                ///< other errors on the way, such as those of the fallbacks
  std::vector<Error> failed_undos;              ///< what a rollback could not put right
  std::shared_ptr<const HttpReply> reply = {};  ///< the reply that an HTTP adapter made it from
  /// A write may have taken effect that a new call would apply again, so no policy retries this error.
  bool unrepeatable = false;

  /// Its fate is unknown unless `maybe_applied` is cleared.
  static Error transient(std::string type, std::string message);
  /// Transient, and certain to have had no effect, as a deadlock that was rolled back: a write is retried.
  static Error not_applied(std::string type, std::string message);
  /// These two say that the other side turned the request down, so that it had no effect.
  static Error throttled(std::string message, std::optional<Duration> retry_after = {});
  static Error permanent(std::string type, std::string message);
  /// A reply that does not parse or validate, which is transient.
  static Error invalid_reply(std::string message);
  /// Transient for a connection that failed or timed out, also in Asio's or Beast's words, and otherwise
  /// permanent.
  static Error from_code(const std::error_code& code, std::string message);
};

/// The error on one line, then the suppressed errors and the failed undos.
std::string describe(const Error& error);

/// What `Result::value` throws. An attempt may throw one too.
class Failure : public std::runtime_error {
 public:
  explicit Failure(Error error);
  const Error& error() const noexcept { return *error_; }

 private:
  std::shared_ptr<const Error> error_;  // shared, so that copying the exception cannot throw
};

/// Maps the user's own exceptions. Returning nothing, or letting the exception out, leaves it to the default.
using Classifier = std::function<std::optional<Error>(const std::exception_ptr&)>;

/// By default a Failure gives its error, a std::system_error goes by its code, and the rest are permanent.
Error classify(const std::exception_ptr& exception, const Classifier& classifier = {});

}  // namespace brownout::resilience
