#pragma once

#include <brownout/resilience/detail/http_call.hpp>

namespace brownout::resilience::curl {

/// Sends one request, once. The attempt's stop ends it wherever it stands.
Result<HttpReply> transfer(const detail::Hop& hop, const Attempt& attempt);

}  // namespace brownout::resilience::curl
