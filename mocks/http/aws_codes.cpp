#include "mocks/http/aws_codes.hpp"

#include <algorithm>

#include "core/base/json_path.hpp"

namespace brownout {
namespace {

/// It may stand as "namespace#Code:uri", or as "Code;Sender".
bool is_retryable_code(std::string_view code) {
  code = trimmed(code.substr(0, code.find_first_of(":;")));
  return is_among(
      code.substr(code.find('#') + 1),
      {"BandwidthLimitExceeded", "EC2ThrottledException", "IDPCommunicationError", "LimitExceededException",
       "PriorRequestNotComplete", "ProvisionedThroughputExceededException", "RequestLimitExceeded",
       "RequestThrottled", "RequestThrottledException", "RequestTimeout", "RequestTimeoutException",
       "SlowDown", "ThrottledException", "Throttling", "ThrottlingException", "TimeoutError",
       "TooManyRequestsException", "TransactionInProgressException"});
}

bool holds_retryable_code(const boost::json::value& error) {
  return std::ranges::any_of(object_in(error), [](const auto& field) {
    return is_among(bare_name(field.key()), {"type", "code", "error", "errorcode", "errortype"}) &&
           (is_retryable_code(text_in(field.value())) || holds_retryable_code(field.value()));
  });
}

}  // namespace

bool has_retryable_aws_code(const Reply& error) {
  for (const auto* header : {"x-amzn-ErrorType", "x-amzn-query-error"}) {
    if (is_retryable_code(find_header(error.headers, header).value_or(""))) return true;
  }
  constexpr std::string_view tag = "<Code>";
  std::string_view body = error.body;
  if (const auto json = parse_json(body)) return holds_retryable_code(*json);
  if (const auto at = body.find(tag); at != std::string_view::npos) body.remove_prefix(at + tag.size());
  return is_retryable_code(body.substr(0, body.find('<')));
}

}  // namespace brownout
