#include <arpa/inet.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <system_error>

#include <fmt/format.h>

#include "harness/clocks/warp/controller.hpp"
#include "harness/clocks/warp/shared_page.hpp"
#include "harness/clocks/warp/socket_diag.hpp"

namespace brownout::warp {
namespace {

/// Sends a byte to itself over loopback, and asks the kernel whether it did.
bool kernel_counts_bytes() {
  const Descriptor end{socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)};
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* any = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  if (bind(end.number(), any, size) != 0 || getsockname(end.number(), any, &size) != 0 ||
      connect(end.number(), any, size) != 0 || send(end.number(), "?", 1, MSG_NOSIGNAL) != 1) {
    fail_to("connect over loopback");
  }
  const Endpoint self{{address.sin_addr.s_addr}, ntohs(address.sin_port)};
  const auto found = SocketDiag{}.find({AF_INET, self, self});
  return found && found->sent == 1;
}

std::optional<std::string> find_obstacle() {
  if (number_after(read_proc("/proc/self/stat"), "") != getpid()) {
    return "/proc is missing, or shows another namespace's processes";
  }
  if (prctl(PR_GET_DUMPABLE) != 1) return "brownout runs with privileges that hide it from its subjects";
  for (const std::string_view file : {"schedstat", "syscall", "timers"}) {
    if (!open_proc(fmt::format("/proc/self/{}", file)))
      return fmt::format("this kernel has no /proc/PID/{}", file);
  }
  if (read_proc("/proc/self/schedstat") == "0 0 0\n") return "this kernel does not count when threads run";
  if (!kernel_counts_bytes()) return "this kernel does not show the queues of TCP sockets (sock_diag)";
  const SharedPage page;
  return std::nullopt;
}

}  // namespace

std::optional<std::string> obstacle() {
  static const std::optional<std::string> found = []() -> std::optional<std::string> {
    try {
      return find_obstacle();
    } catch (const std::system_error& error) {
      return error.what();
    }
  }();
  return found;
}

}  // namespace brownout::warp
