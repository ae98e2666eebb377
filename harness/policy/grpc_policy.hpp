#pragma once

#include <vector>

#include "core/model/results.hpp"

namespace brownout {

/// If the scenarios of one kind of request are about calls of gRPC, adds their service config to the policy,
/// and corrects its other fields by that. `expect_block` has the keys of `retry`, without their braces.
void read_grpc_policy(const std::vector<const ScenarioResult*>& scenarios, ObservedPolicy& policy);

/// Whether a channel of gRPC made the retries in this history.
bool has_channel_retries(const History& history);

}  // namespace brownout
