#pragma once

#include "core/model/results.hpp"
#include "core/secrets/secrets.hpp"

// Takes the credentials out of everything that is shown or stored.
namespace brownout {

/// Learns what the replies and the subject's output give away, such as a token that was issued.
void learn_from_texts(Secrets& secrets, const History& history);

void scrub(Exchange& exchange, const Secrets& secrets);
void scrub(Run& run, const Secrets& secrets);
void scrub(ScenarioResult& result, const Secrets& secrets);

}  // namespace brownout
