#pragma once

#include <span>

// Between brownout and a child of its fork, so nothing here allocates or takes a lock.

namespace brownout {

/// Sends a number, and with it up to four descriptors.
void send_descriptors(int socket, int number, std::span<const int> descriptors, int flags);

/// Gives the number, or EPIPE if none came. Descriptors that did not come stay as they are.
int receive_descriptors(int socket, std::span<int> descriptors);

}  // namespace brownout
