#pragma once

#include <optional>

#include "core/model/expectations.hpp"
#include "harness/checks/evidence/run_evidence.hpp"

// The waits that a declared policy allows. This is worked out apart from the resilience library on purpose,
// so that one mistake cannot hide in both.
namespace brownout {

struct Band {
  Duration low{};
  Duration high{};  ///< `forever` where the policy leaves it open
};

/// Nothing if no schedule is declared, or if the gap followed a Retry-After.
std::optional<Band> band_of(const ExpectedRetry& retry, const Chain& chain, const Gap& gap,
                            Duration allowance);

}  // namespace brownout
