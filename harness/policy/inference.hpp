#pragma once

#include <set>
#include <vector>

#include "core/model/results.hpp"

namespace brownout {

/// A policy, with the causes that were tried, retried or not.
struct InferredPolicy {
  ObservedPolicy policy;
  std::set<std::string> tried;
};

/// Reads one policy off scenarios of an audit, which are known by their tags: "schedule" is an endless 503,
/// and "timeout" a hang before the headers. `expect_block` gets its keys, without a heading.
InferredPolicy infer_policy(const std::vector<const ScenarioResult*>& scenarios);

/// Whether more runs of an endless 503 would tell its jitter or its curve better.
bool schedule_is_unclear(const History& history);

/// The attempts and waits alone, from a history in which the first chain that fails in each run never gets
/// through. `expect_block` gets the keys of `retry`, without their braces.
ObservedPolicy infer_schedule(const History& history);

}  // namespace brownout
