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

  std::size_t connections = 0;
  Moment second_deadline = never;
  warp_wait* lone_wait = nullptr;  ///< the one that ends at `deadline`, if its process has no other thread

  void wakes_at(Moment moment, warp_wait* of_lone_thread = nullptr) {
    second_deadline = std::min(second_deadline, std::max(deadline, moment));
    if (moment >= deadline) return;
    deadline = moment;
    lone_wait = of_lone_thread;
  }

  void doubt_because(std::string reason) {
    if (doubt.empty()) doubt = std::move(reason);
  }
};

}  // namespace brownout::warp
