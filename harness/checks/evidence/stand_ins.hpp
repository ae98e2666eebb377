#pragma once

#include "harness/checks/evidence/operations.hpp"

// Which operation did the work of one that failed.
namespace brownout {

/// Those that `fallback_for` names.
void link_declared_stand_ins(CallWork& work, const Routes& routes);

/// For a call that succeeded. A request that the reference lacks stands in if the call's result comes from
/// it. Without a reference, one that looks like a retry leaves the fate unsure.
void link_undeclared_stand_ins(CallWork& work);

}  // namespace brownout
