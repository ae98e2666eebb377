#pragma once

#include "harness/checks/evidence/operations.hpp"

// Which operation did the work of one that failed.
namespace brownout {

/// A route does so if it has `fallback_for`. In a call that succeeded, so does a request that the reference
/// lacks, if the result comes from it. Without a reference, one that looks like a retry may have.
void link_stand_ins(CallWork& work, const Routes& routes);

}  // namespace brownout
