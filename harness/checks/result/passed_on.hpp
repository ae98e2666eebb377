#pragma once

#include "harness/checks/evidence/operations.hpp"

namespace brownout {

/// Whether the call printed, saved or sent on this operation's broken body byte for byte, as it does the good
/// one in the reference. The work must be comparable.
bool passed_on(const CallWork& work, const Operation& operation);

}  // namespace brownout
