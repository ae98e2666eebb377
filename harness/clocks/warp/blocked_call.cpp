#include "harness/clocks/warp/blocked_call.hpp"

#include <sys/syscall.h>

#include <algorithm>
#include <cstdlib>

#include <fmt/format.h>

#include "harness/clocks/warp/proc.hpp"

namespace brownout::warp {
namespace {

Timeout by_pointer(std::uint64_t argument) { return argument == 0 ? Timeout::none : Timeout::given; }

Timeout by_milliseconds(std::uint64_t argument) {
  return static_cast<std::int32_t>(argument) < 0 ? Timeout::none : Timeout::given;
}

}  // namespace

Timeout BlockedCall::timeout() const {
  switch (number) {
#ifdef SYS_poll  // Arm has only the newer forms of these
    case SYS_poll:
      return by_milliseconds(arguments[2]);
    case SYS_select:
#endif
    case SYS_pselect6:
      return by_pointer(arguments[4]);
#ifdef SYS_poll
    case SYS_epoll_wait:
#endif
    case SYS_epoll_pwait:
      return by_milliseconds(arguments[3]);
    case SYS_ppoll:
    case SYS_rt_sigtimedwait:
      return by_pointer(arguments[2]);
    case SYS_futex:
    case SYS_epoll_pwait2:
      return by_pointer(arguments[3]);
    case SYS_nanosleep:
    case SYS_clock_nanosleep:
    case SYS_restart_syscall:
      return Timeout::given;
#ifdef SYS_poll
    case SYS_pause:
#endif
    case SYS_rt_sigsuspend:
    case SYS_wait4:
    case SYS_waitid:
      return Timeout::none;
    case SYS_read:
    case SYS_readv:
    case SYS_recvfrom:
    case SYS_recvmsg:
    case SYS_accept:
    case SYS_accept4:
      return Timeout::of_descriptor;
    default:
      return sends() ? Timeout::of_descriptor : Timeout::unknown;
  }
}

bool BlockedCall::sends() const {
  return number == SYS_connect || number == SYS_write || number == SYS_writev || number == SYS_sendto ||
         number == SYS_sendmsg || number == SYS_sendfile;
}

bool BlockedCall::has_argument(std::uint64_t value) const {
  return std::find(arguments.begin(), arguments.end(), value) != arguments.end();
}

std::optional<BlockedCall> blocked_call_of(pid_t pid, pid_t tid) {
  const std::string line = read_proc(fmt::format("/proc/{}/task/{}/syscall", pid, tid));
  if (line.empty() || line.starts_with("running")) return std::nullopt;
  BlockedCall call;
  char* rest = nullptr;
  call.number = std::strtol(line.c_str(), &rest, 10);
  for (auto& argument : call.arguments) argument = std::strtoull(rest, &rest, 16);
  return call;
}

}  // namespace brownout::warp
