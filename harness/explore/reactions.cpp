#include "harness/explore/reactions.hpp"

#include <algorithm>

namespace brownout {

void Reactions::note(const Injection& fault, const Trial& trial) {
  using Role = RequestFault::Role;
  if (!trial.fired || trial.inconclusive) return;
  // A timeout is set where a request is made, so that it was there once says nothing of another place.
  const Role role = request_faults()[fault.fault].role;
  const bool tests_timeout = !fault.every_attempt && (role == Role::hang || role == Role::stall);
  seen_[{fault.fault, fault.every_attempt}] =
      mix(mix(trial.state, digest(trial.failure)), trial.retries * 2 + (tests_timeout ? 1 : 0));
}

bool Reactions::is_first_of_class(const Injection& fault) const {
  const auto own = seen_.find({fault.fault, fault.every_attempt});
  return own == seen_.end() ||
         std::none_of(seen_.begin(), own, [&](const auto& simpler) { return simpler.second == own->second; });
}

}  // namespace brownout
