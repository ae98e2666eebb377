#pragma once

#include "harness/checks/evidence/evidence.hpp"
#include "harness/checks/result/received.hpp"
#include "harness/checks/tally.hpp"

namespace brownout {

/// How what a successful call has left in the ledger differs from the reference. The work must be comparable.
std::optional<CheckMessage> compare_effects(const Evidence& evidence, const CallWork& work,
                                            const Received& received);

}  // namespace brownout
