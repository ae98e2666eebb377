#pragma once

#include <array>
#include <vector>

#include "core/model/reference.hpp"

namespace brownout {

/// Learns from two runs with no fault, which should differ in their seeds and in their time of day.
Reference learn_reference(std::array<Run, 2> runs, const std::vector<RouteFacts>& routes);

}  // namespace brownout
