#pragma once

#include <vector>

#include "core/model/results.hpp"

namespace brownout {

/// Reads a client's policy off the histories of the audit catalogue. Scenarios are known by their tags:
/// "schedule" is an endless 503, "timeout" a hang before the headers, and "hint" has a Retry-After.
ObservedPolicy infer_policy(const std::vector<ScenarioResult>& scenarios);

/// The attempts and waits alone, from a history in which the first chain of each run never gets through.
/// `expect_block` gets the keys of `retry`, without their braces.
ObservedPolicy infer_schedule(const History& history);

}  // namespace brownout
