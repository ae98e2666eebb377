#pragma once

#include <functional>

#include "harness/checks/check.hpp"

namespace brownout {

/// What `requests` and `effects` share: in each run, what `count` gives for its exchanges must add up, for
/// each route or upstream, to what `wanted` says.
void judge_counts(const Evidence& evidence, const std::map<std::string, CountRange>& wanted,
                  std::string_view noun, bool counts_attempts,
                  const std::function<int(const Run&, const Exchange&)>& count, Tally& tally);

}  // namespace brownout
