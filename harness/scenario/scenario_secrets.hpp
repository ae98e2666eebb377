#pragma once

#include "core/secrets/secrets.hpp"
#include "harness/scenario/scenario.hpp"

namespace brownout {

/// Learns the credentials that a command line gives away, as curl's does, even if no request ever gets
/// through.
void learn_from_command(Secrets& secrets, const std::vector<std::string>& words);

/// The credentials that are known before anything runs: those in the environment and in the scenario.
Secrets secrets_of(const Scenario& scenario);

}  // namespace brownout
