#pragma once

#include <chrono>

#include "harness/search/trial.hpp"

namespace brownout {

/// The fewest and simplest faults that still fail in that way, as far as can be found by `deadline`.
Schedule shrink(Schedule schedule, const std::string& failure, Trials& trials,
                std::chrono::steady_clock::time_point deadline);

}  // namespace brownout
