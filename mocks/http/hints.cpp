#include "mocks/http/hints.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

#include <fmt/format.h>

#include "core/base/json_path.hpp"
#include "mocks/grpc/status.hpp"
#include "mocks/http/aws_codes.hpp"
#include "mocks/http/date.hpp"

namespace brownout {
namespace {

using CalendarTime = std::chrono::system_clock::time_point;

/// A reset below this is a wait, and one above a thousand times this is a moment in milliseconds.
constexpr double least_epoch = 1e9;

Duration wait_until(double epoch_seconds, CalendarTime sent) {
  const auto second = std::chrono::floor<std::chrono::seconds>(sent);
  const auto whole = static_cast<double>(second.time_since_epoch().count());
  return std::max(Duration::zero(), from_seconds(epoch_seconds - whole) - (sent - second));
}

std::optional<double> plain_number(std::string_view text) {
  double number = 0;
  const auto [end, error] =
      std::from_chars(text.data(), text.data() + text.size(), number, std::chars_format::fixed);
  const bool whole = error == std::errc{} && end == text.data() + text.size();
  return whole && std::isfinite(number) && number >= 0 ? std::optional(number) : std::nullopt;
}

std::optional<Duration> retry_after(const Pairs& headers, CalendarTime sent) {
  const auto text = find_header(headers, "Retry-After");
  if (!text) return std::nullopt;
  if (const auto seconds = plain_number(*text)) return from_seconds(*seconds);
  const auto date = parse_http_date(std::string(*text));
  return date ? std::optional(wait_until(static_cast<double>(date->time_since_epoch().count()), sent))
              : std::nullopt;
}

/// Servers send these with every reply, so they ask for a wait only when nothing is left.
std::optional<Duration> rate_limit_reset(const Pairs& headers, CalendarTime sent) {
  for (const std::string prefix : {"RateLimit-", "X-RateLimit-", "X-Rate-Limit-"}) {
    const auto reset = plain_number(find_header(headers, prefix + "Reset").value_or(""));
    if (!reset || plain_number(find_header(headers, prefix + "Remaining").value_or("0")) != 0) continue;
    if (*reset < least_epoch) return from_seconds(*reset);
    return wait_until(*reset < least_epoch * 1000 ? *reset : *reset / 1000, sent);
  }
  return std::nullopt;
}

}  // namespace

std::optional<Duration> hinted_wait(const Pairs& headers, CalendarTime sent) {
  // The usual error has only its Content-Type.
  const auto may_hint = [](const auto& header) { return !iequals(header.first, "Content-Type"); };
  if (std::ranges::none_of(headers, may_hint)) return std::nullopt;
  // The channels of gRPC read no other.
  if (find_header(headers, grpc_status_header)) {
    const auto pushback = plain_number(find_header(headers, grpc_pushback_header).value_or(""));
    return pushback ? std::optional(from_seconds(*pushback / 1000)) : std::nullopt;
  }
  for (const auto* name : {"retry-after-ms", "x-amz-retry-after"}) {
    if (const auto milliseconds = plain_number(find_header(headers, name).value_or("")))
      return from_seconds(*milliseconds / 1000);
  }
  const auto wait = retry_after(headers, sent);
  return wait ? wait : rate_limit_reset(headers, sent);
}

std::optional<Duration> hinted_wait(const Reply& reply, CalendarTime sent) {
  if (const auto wait = hinted_wait(reply.headers, sent)) return wait;
  if (reply.body.find("google.rpc.RetryInfo") == std::string::npos) return std::nullopt;
  const auto body = parse_json(reply.body).value_or(nullptr);
  for (const auto& detail : array_in(member(member(body, "error"), "details"))) {
    const auto delay = text_in(member(detail, "retryDelay"));
    if (const auto seconds = plain_number(delay.substr(0, delay.find('s')))) return from_seconds(*seconds);
  }
  return std::nullopt;
}

void move_dates(Pairs& headers, Duration skipped) {
  if (skipped == Duration::zero()) return;
  const auto seconds = std::chrono::ceil<std::chrono::seconds>(skipped);
  for (auto& [name, value] : headers) {
    if (iequals(name, "Retry-After") || iequals(name, "Date")) {
      if (const auto date = parse_http_date(value)) value = http_date(*date + seconds);
    } else if (const auto plain = lower(name);
               plain.ends_with("limit-reset") && plain_number(value) >= least_epoch) {
      const double reset = *plain_number(value);
      value = fmt::format("{:.0f}",
                          std::ceil(reset + to_seconds(seconds) * (reset < least_epoch * 1000 ? 1 : 1000)));
    }
  }
}

bool is_permanent(const Reply& reply) {
  if (const auto code = grpc_code_of(reply); code && code != GrpcCode::ok) {
    // A pushback that is negative, or no number, says not to retry.
    return find_header(reply.headers, grpc_pushback_header) ? !hinted_wait(reply.headers, {})
                                                            : is_permanent(*code);
  }
  if (reply.status < 400) return false;
  for (const auto* name : {"x-should-retry", "Stripe-Should-Retry"}) {
    const auto advice = find_header(reply.headers, name).value_or("");
    if (iequals(advice, "true") || iequals(advice, "false")) return iequals(advice, "false");
  }
  return is_permanent(reply.status) && !hinted_wait(reply, {}) && !has_retryable_aws_code(reply);
}

}  // namespace brownout
