#pragma once

#include "harness/checks/evidence/evidence.hpp"
#include "harness/checks/result/received.hpp"
#include "harness/checks/tally.hpp"

namespace brownout {

struct EffectDifference {
  CheckMessage message;
  const Exchange* write = nullptr;  ///< one of those that it names. It may be the reference's
};

/// How what a successful call has left in the ledger differs from the reference. The work must be comparable.
std::optional<EffectDifference> compare_effects(const Evidence& evidence, const CallWork& work,
                                                const Received& received);

}  // namespace brownout
