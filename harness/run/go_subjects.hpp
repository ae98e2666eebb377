#pragma once

#include "harness/scenario/scenario.hpp"

namespace brownout {

/// Whether its subject is a Go program, or has been seen to start one.
bool involves_go(const Scenario& scenario);

/// For all later runs of that command.
void note_go_child(const Scenario& scenario);

}  // namespace brownout
