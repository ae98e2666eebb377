#pragma once

#include "harness/scenario/world.hpp"

namespace brownout {

/// Whether its subject is a Go program, or has been seen to start one.
bool involves_go(const World& world);

/// For all later runs of that command.
void note_go_child(const World& world);

}  // namespace brownout
