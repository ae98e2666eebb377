#pragma once

#include <linux/filter.h>
#include <sys/socket.h>

#include <optional>
#include <span>
#include <vector>

namespace brownout {

/// The system calls that a Supervisor has to see.
struct HeldCalls {
  bool connects = false;  ///< and the start of a Go program
  bool sends = false;     ///< the other ways onto the network, of which io_uring is barred
  bool renames = false;
  bool writes = false;  ///< opening a file to write, and giving or taking a name

  bool any() const { return connects || sends || renames || writes; }
};

/// Where among a system call's arguments a path is, and the folder that it starts in if not the current one.
struct PathArgument {
  std::size_t name = 0;
  std::optional<std::size_t> folder;
};

/// A system call that changes what is at a path.
struct PathCall {
  int number = 0;
  PathArgument changed;
  std::optional<PathArgument> renames;
  std::optional<std::size_t> flags;  ///< the argument that says whether it opens to write
};

std::span<const PathCall> path_calls();

/// The seccomp filter that holds a subject in those.
std::vector<sock_filter> call_filter(const HeldCalls& held);

/// A message that is sent with just these flags is not held, so that the keeper can hand the filter's
/// listener over.
inline constexpr int unheld_flags = MSG_NOSIGNAL | MSG_DONTROUTE | MSG_EOR;

}  // namespace brownout
