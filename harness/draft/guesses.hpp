#pragma once

#include "harness/draft/draft.hpp"

namespace brownout {

/// As a 201 or a Location does.
bool tells_of_write(const DraftReply& reply);

/// A POST or a PATCH writes, unless it is named for a read, as /search and getUser are, and nothing
/// `shows_write`. `protocol_reads`: its own protocol has such a name for it.
void guess_effect(DraftRoute& route, bool shows_write, bool protocol_reads = false);

}  // namespace brownout
