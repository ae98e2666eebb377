#pragma once

#include "harness/clocks/warp/process_tree.hpp"
#include "harness/clocks/warp/shared_page.hpp"

// The waits and timers that the subject has registered in the page.
namespace brownout::warp {

/// The wait that a thread has registered, if `call` is that wait.
warp_wait* registered_wait(const SharedPage& page, pid_t tid, const BlockedCall& call);

/// The first moment at which a timer signals one of the tree's processes.
Moment earliest_timer(const SharedPage& page, const ProcessTree& tree);

/// The first deadline of any wait that is still ahead.
Moment earliest_wait(const SharedPage& page);

/// How many POSIX timers a process has left to the controller.
std::size_t registered_timers(const SharedPage& page, pid_t pid);

struct FiredTimers {
  bool fired = false;
  Moment next = never;  ///< when there will be more to fire
};

/// Ends the waits and fires the timers whose time has come. The kernel cannot: it counts real time.
FiredTimers fire_due(const SharedPage& page, const ProcessTree& tree);

/// Frees what processes that have ended left in the page.
void sweep(const SharedPage& page, const ProcessTree& tree);

}  // namespace brownout::warp
