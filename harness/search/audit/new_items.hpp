#pragma once

#include <functional>
#include <string>

#include "harness/lab/lab.hpp"
#include "harness/scenario/scenario.hpp"

namespace brownout {

/// A resource takes an unknown item to be there, so a program that looks before it creates one would never
/// write. This lets each such read find nothing, where the program then succeeds and does more. `load` gives
/// the scenario with further keys.
Scenario with_items_left_to_create(const std::function<Scenario(const std::string& keys)>& load, Lab& lab);

}  // namespace brownout
