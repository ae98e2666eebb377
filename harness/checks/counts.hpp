#pragma once

#include <functional>

#include "harness/checks/check.hpp"

namespace brownout {

/// What `requests` and `effects` share: in each run, the exchanges that `count` picks must be as many for
/// each route or upstream as `wanted` says.
void judge_counts(const Evidence& evidence, const std::map<std::string, CountRange>& wanted,
                  std::string_view noun, bool counts_attempts,
                  const std::function<bool(const Run&, const Exchange&)>& count, Tally& tally);

}  // namespace brownout
