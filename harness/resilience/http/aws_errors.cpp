#include "aws_errors.hpp"

#include <array>

#include "letters.hpp"

namespace brownout::resilience::detail {
namespace {

constexpr auto throttling_codes = std::to_array<std::string_view>(
    {"BandwidthLimitExceeded", "EC2ThrottledException", "LimitExceededException", "PriorRequestNotComplete",
     "ProvisionedThroughputExceededException", "RequestLimitExceeded", "RequestThrottled",
     "RequestThrottledException", "SlowDown", "ThrottledException", "Throttling", "ThrottlingException",
     "TooManyRequestsException", "TransactionInProgressException"});
constexpr auto transient_codes =
    std::to_array<std::string_view>({"RequestTimeout", "RequestTimeoutException", "TimeoutError"});

/// The text that follows the first of these openings, up to the end of its string or element.
std::string_view code_in_body(std::string_view body) {
  for (const std::string_view opening : {"<Code>", "\"__type\"", "\"code\"", "\"Code\""}) {
    const std::size_t at = body.find(opening);
    const std::size_t start =
        at == std::string_view::npos ? at : body.find_first_not_of(": \t\r\n\"", at + opening.size());
    if (start != std::string_view::npos) return body.substr(start, body.find_first_of("\"<", start) - start);
  }
  return {};
}

/// A code may stand as "namespace#Code:uri", or as "Code;Sender".
std::string_view bare_code(std::string_view text) {
  text = text.substr(0, text.find_first_of(":;,"));
  return text.substr(text.find('#') + 1);
}

}  // namespace

std::optional<ErrorKind> aws_retry_kind(const HttpReply& reply) {
  for (const std::string_view text :
       {reply.header("x-amzn-ErrorType"), reply.header("x-amzn-query-error"), code_in_body(reply.body)}) {
    if (std::ranges::count(throttling_codes, bare_code(text)) > 0) return ErrorKind::throttled;
    if (std::ranges::count(transient_codes, bare_code(text)) > 0) return ErrorKind::transient;
  }
  return std::nullopt;
}

}  // namespace brownout::resilience::detail
