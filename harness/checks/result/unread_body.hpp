#pragma once

#include "harness/checks/evidence/operations.hpp"

namespace brownout {

/// Whether the last reply had a good status, and only a client that reads its body could find it broken.
bool only_body_is_broken(const Operation& operation);

/// A client that ignores a body, or passes it on byte for byte, is not judged on its syntax. This gives such
/// operations of a successful call the fate `unread`.
void excuse_unread_bodies(CallWork& work);

}  // namespace brownout
