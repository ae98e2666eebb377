#pragma once

#include <brownout/resilience.hpp>

// Blocking HTTP on libcurl. Link brownout::curl.
namespace brownout::resilience::curl {

/// Sends the request under the policy, and gives a whole reply of a good status, or an error. An attempt has
/// 30 s unless a timeout or a deadline is set.
Result<HttpReply> send(const Policy& policy, HttpRequest request, Context context = Context());

/// Sends it once, with the key and the time limit of an attempt under another policy, such as a pipeline's
/// step.
Result<HttpReply> send(const Attempt& attempt, HttpRequest request);

}  // namespace brownout::resilience::curl
