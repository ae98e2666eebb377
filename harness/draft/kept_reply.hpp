#pragma once

#include "harness/draft/seen_request.hpp"

namespace brownout {

/// What a scenario keeps of a real reply: all that a client may act on, and no credential.
DraftReply kept_reply(const SeenExchange& exchange, const SeenRequest& request, const Secrets& secrets);

}  // namespace brownout
