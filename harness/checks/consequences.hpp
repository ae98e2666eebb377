#pragma once

#include <map>
#include <string_view>
#include <vector>

#include "harness/checks/tally.hpp"

namespace brownout {

/// Sets `follows` on each failure that another one explains in every call that has it. `failed` is by check.
void mark_consequences(std::vector<CheckResult>& checks,
                       const std::map<std::string_view, FailedCalls>& failed);

}  // namespace brownout
