#pragma once

#include <sys/types.h>

#include <array>
#include <cstdint>
#include <optional>

namespace brownout::warp {

/// What, besides another thread or a descriptor, can end a system call.
enum class Timeout {
  none,
  given,          ///< one of its arguments
  of_descriptor,  ///< the descriptor that is its first argument may have one
  unknown,
};

/// The system call that a thread sleeps in.
struct BlockedCall {
  long number = -1;
  std::array<std::uint64_t, 6> arguments{};

  Timeout timeout() const;
  bool sends() const;
  bool has_argument(std::uint64_t value) const;
};

/// Nothing if the thread is running or gone. The kernel answers only once it has left the run queue.
std::optional<BlockedCall> blocked_call_of(pid_t pid, pid_t tid);

}  // namespace brownout::warp
