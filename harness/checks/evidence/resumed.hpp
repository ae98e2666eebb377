#pragma once

#include "harness/checks/evidence/operations.hpp"

namespace brownout {

/// Of a download that was cut and then resumed with a range: the first byte that no reply in the call
/// brought.
std::optional<std::uint64_t> skipped_byte(const CallWork& work, const Operation& operation);

}  // namespace brownout
