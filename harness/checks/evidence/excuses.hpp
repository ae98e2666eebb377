#pragma once

#include "harness/checks/evidence/operations.hpp"

namespace brownout {

/// Lowers `wanted` of the operations that a call may do without. A rule sees what was done and what stood in,
/// and never another rule's answer, so their order does not matter.
void apply_excuses(CallWork& work, const Routes& routes, const Learnt& learnt);

/// Why the call did not need it, by one of its excuses: "it is a probe".
std::string_view excuse_for(const Operation& operation);

}  // namespace brownout
