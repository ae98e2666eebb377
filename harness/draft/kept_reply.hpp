#pragma once

#include "harness/draft/traffic.hpp"

namespace brownout {

/// What a scenario keeps of a real reply: all that a client may act on, and no credential.
DraftReply kept_reply(const Reply& real, std::string_view method, const Secrets& secrets);
/// The same for a WebSocket.
DraftReply kept_messages(const SeenExchange& exchange, const Secrets& secrets);

}  // namespace brownout
