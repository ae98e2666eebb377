#pragma once

#include "core/model/results.hpp"

namespace brownout {

/// Sets the policy cards of an audit's results from its scenarios: one for each way in which requests are
/// retried.
void add_policy_cards(Results& results);

}  // namespace brownout
