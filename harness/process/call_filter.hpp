#pragma once

#include <linux/filter.h>
#include <sys/socket.h>

#include <vector>

namespace brownout {

/// The seccomp filter that holds a subject in the system calls that a Supervisor has to see. One that `seals`
/// also bars the other ways onto the network.
std::vector<sock_filter> call_filter(bool seals);

/// A message that is sent with just these flags is not held, so that the keeper can hand the filter's
/// listener over.
inline constexpr int unheld_flags = MSG_NOSIGNAL | MSG_DONTROUTE | MSG_EOR;

}  // namespace brownout
