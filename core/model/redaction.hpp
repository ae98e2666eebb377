#pragma once

#include "core/model/results.hpp"
#include "core/model/secrets.hpp"

// Takes the credentials out of everything that is shown or stored.
namespace brownout {

void scrub(Exchange& exchange, const Secrets& secrets);
void scrub(ScenarioResult& result, const Secrets& secrets);

}  // namespace brownout
