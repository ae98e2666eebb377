#pragma once

#include <optional>

#include <brownout/resilience/http.hpp>

namespace brownout::resilience::detail {

/// Throttled or transient, if the reply has one of the codes that AWS's SDKs retry. Most come with a 400.
std::optional<ErrorKind> aws_retry_kind(const HttpReply& reply);

}  // namespace brownout::resilience::detail
