#pragma once

#include <algorithm>
#include <string>

#include "harness/clocks/warp/shared_page.hpp"

namespace brownout::warp {

/// What the guards have found out about a subject whose threads are all asleep.
struct IdleState {
  Moment deadline = never;  ///< when it wakes by itself
  Moment horizon = never;   ///< from here on the kernel would have acted on a timer that cannot be moved
  bool in_flight = false;   ///< something is on its way, and real time will deliver it
  std::string doubt;        ///< why it may be waiting for something that warp cannot see

  void wakes_at(Moment moment) { deadline = std::min(deadline, moment); }

  void doubt_because(std::string reason) {
    if (doubt.empty()) doubt = std::move(reason);
  }
};

}  // namespace brownout::warp
