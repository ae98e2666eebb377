#pragma once

#include "harness/checks/evidence/operations.hpp"

// No ledger stands behind a tcp:// upstream, and a client that lost its connection repeats a whole
// transaction or looks at what it left. So little is certain from the bytes, and the rest is for `observe` to
// show.
namespace brownout {

/// Gives each of the call's byte exchanges that met a failure its fate.
void settle_fates_of_bytes(CallWork& work, const Routes& routes);

/// A write that reached the server, lost its answer, and reached it again.
const Exchange* write_repeated_in_bytes(const CallWork& work);

}  // namespace brownout
