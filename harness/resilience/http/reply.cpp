#include <algorithm>

#include <brownout/resilience/detail/http_call.hpp>
#include <fmt/format.h>

#include "aws_errors.hpp"
#include "letters.hpp"
#include "waits.hpp"

namespace brownout::resilience {
namespace {

bool body_has_any(const HttpReply& reply, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(
      words, [&](std::string_view word) { return reply.body.find(word) != std::string::npos; });
}

/// OpenAI's and Anthropic's codes for a 429 that no wait cures.
bool says_quota_is_spent(const HttpReply& reply) {
  return reply.status == 429 &&
         body_has_any(reply, {"\"insufficient_quota\"", "\"enforced_spend_limit_reached\""});
}

std::optional<Duration> hint_in(const HttpReply& reply, Date now) {
  std::string_view milliseconds = reply.header("retry-after-ms");
  if (milliseconds.empty()) milliseconds = reply.header("x-amz-retry-after");
  return retry_hint({reply.header("Retry-After"), milliseconds, reply.header("Date")}, now);
}

/// Every reply has these headers, so they ask for a wait only once the allowance is used up. They make no
/// error one to retry but a 403, with which GitHub throttles.
std::optional<Duration> rate_limit_reset(const HttpReply& reply, const Error& error, Date now) {
  const bool is_retried = error.kind != ErrorKind::permanent;
  for (const std::string family : {"RateLimit", "X-RateLimit", "X-Rate-Limit"}) {
    const std::string_view remaining = reply.header(family + "-Remaining");
    if (!(remaining == "0" ? is_retried || reply.status == 403 : is_retried && remaining.empty())) continue;
    if (const auto wait = detail::wait_for_reset(reply.header(family + "-Reset"), now)) return wait;
  }
  return std::nullopt;
}

std::string_view advice_in(const HttpReply& reply) {
  for (const char* name : {"x-should-retry", "Stripe-Should-Retry"}) {
    for (const std::string_view advice : {"true", "false"}) {
      if (detail::iequals(reply.header(name), advice)) return advice;
    }
  }
  return {};
}

bool is_json_type(std::string_view type) {
  type = type.substr(0, type.find_first_of("; "));
  return detail::iequals(type, "application/json") || type.ends_with("+json");
}

/// Whether it ends outside every string, object and array. JSON that was cut anywhere inside one does not.
bool json_is_closed(std::string_view text) {
  std::ptrdiff_t depth = 0;
  bool in_string = false;
  for (std::size_t index = 0; index < text.size(); ++index) {
    const char letter = text[index];
    if (letter == '"') in_string = !in_string;
    if (in_string && letter == '\\') ++index;
    if (!in_string && (letter == '{' || letter == '[')) ++depth;
    if (!in_string && (letter == '}' || letter == ']')) --depth;
  }
  return depth == 0 && !in_string;
}

/// A proxy may cut a body and still frame it well, or put a page of its own in its place.
std::optional<Error> body_error(const HttpRequest& request, const HttpReply& reply) {
  const bool has_whole_body =
      request.method != "HEAD" && reply.status / 100 == 2 && (reply.status < 204 || reply.status > 206);
  if (!has_whole_body || !reply.header("Content-Encoding").empty()) return std::nullopt;
  const bool asked_for_json = detail::iequals(header_value(request.headers, "Accept"), "application/json");
  const bool is_json = is_json_type(reply.header("Content-Type"));
  if (reply.body.empty()) {
    // Many servers answer a write with a type and no body.
    const bool is_missing = request.method == "GET" && (is_json || asked_for_json);
    return is_missing ? std::optional(Error::invalid_reply("the reply is empty")) : std::nullopt;
  }
  if (asked_for_json && !is_json) return Error::invalid_reply("the reply is not JSON");
  if (is_json && !json_is_closed(reply.body)) return Error::invalid_reply("the reply's JSON is cut short");
  return std::nullopt;
}

}  // namespace

std::optional<Error> reply_error(const HttpReply& reply, Date now) {
  if (reply.status / 100 == 3 || says_quota_is_spent(reply)) {
    Error error =
        Error::permanent(reply.status == 429 ? "quota" : "status", fmt::format("HTTP {}", reply.status));
    error.status = reply.status;
    // These often say where the result of a write is.
    error.maybe_applied = reply.status == 302 || reply.status == 303;
    return error;
  }
  const std::string_view advice = advice_in(reply);
  std::optional<Error> error = http_error(reply.status, {.should_retry = advice}, now);
  if (!error || advice == "false") return error;
  const std::optional<Duration> hint = hint_in(reply, now);
  const bool asks_for_rest = hint && (reply.status == 503 || error->kind == ErrorKind::permanent);
  if (const auto kind = asks_for_rest ? ErrorKind::throttled : detail::aws_retry_kind(reply)) {
    // After any other 5xx the work may have been done, whatever its body says.
    error->maybe_applied = kind == ErrorKind::transient || (error->maybe_applied && reply.status != 503);
    error->kind = *kind;
  }
  error->retry_after = hint ? hint : rate_limit_reset(reply, *error, now);
  if (error->retry_after && error->kind == ErrorKind::permanent) error->kind = ErrorKind::throttled;
  return error;
}

Error detail::transfer_error(TransferFault fault, std::string message) {
  using enum TransferFault;
  if (fault == unreachable) return Error::not_applied("connection", std::move(message));
  if (fault == certificate) return Error::permanent("certificate", std::move(message));
  if (fault == aborted) return Error::transient("aborted", std::move(message));
  if (fault == broken) return Error::transient("connection", std::move(message));
  if (fault == not_http) return Error::invalid_reply(std::move(message));
  return {.type = "too_long", .message = std::move(message)};
}

Error detail::connect_timeout_error() {
  return Error::not_applied("timeout", "no connection was made in time");
}

Error detail::tunnel_error(int status) {
  Error error = http_error(status).value_or(Error::permanent("status", {}));
  error.message = fmt::format("the proxy opened no tunnel: HTTP {}", status);
  error.maybe_applied = false;
  return error;
}

Result<HttpReply> detail::judge_reply(const HttpRequest& request, HttpReply reply, Date now) {
  const bool is_expected = reply.status == 304 || std::ranges::count(request.also_ok, reply.status) > 0;
  std::optional<Error> error = is_expected ? std::nullopt : reply_error(reply, now);
  if (!error) error = body_error(request, reply);
  if (!error && request.check) error = request.check(reply);
  if (!error) return reply;
  error->reply = std::make_shared<const HttpReply>(std::move(reply));
  return std::move(*error);
}

}  // namespace brownout::resilience
