#pragma once

#include <linux/filter.h>
#include <sys/socket.h>

#include <vector>

namespace brownout {

/// The system calls that a Supervisor has to see.
struct HeldCalls {
  bool connects = false;  ///< and the start of a Go program
  bool sends = false;     ///< the other ways onto the network, of which io_uring is barred
  bool renames = false;

  bool any() const { return connects || sends || renames; }
};

/// The seccomp filter that holds a subject in those.
std::vector<sock_filter> call_filter(const HeldCalls& held);

/// A message that is sent with just these flags is not held, so that the keeper can hand the filter's
/// listener over.
inline constexpr int unheld_flags = MSG_NOSIGNAL | MSG_DONTROUTE | MSG_EOR;

}  // namespace brownout
