#pragma once

#include "mocks/http/message.hpp"

namespace brownout {

/// Whether an error has one of the codes that AWS's SDKs retry whatever its status, as a 400 that throttles.
bool has_retryable_aws_code(const Reply& error);

}  // namespace brownout
