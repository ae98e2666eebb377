#include "harness/files/user_namespace.hpp"

#include <fcntl.h>
#include <linux/capability.h>
#include <poll.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <system_error>

#include <fmt/format.h>

#include "core/base/descriptor_path.hpp"
#include "harness/process/descriptor.hpp"

namespace brownout {
namespace {

using Capabilities = std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3>;

bool may_mount() {
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  Capabilities own{};
  return syscall(SYS_capget, &header, own.data()) == 0 &&
         (own[0].effective & CAP_TO_MASK(CAP_SYS_ADMIN)) != 0;
}

struct AnchorReport {
  int error = 0;
  int user_namespace = -1;
};

// The anchor is no child of `fork`, so it goes past the C library and whatever wraps that.

bool write_setting(const char* file, std::string_view text) {
  const long descriptor = syscall(SYS_openat, AT_FDCWD, file, O_WRONLY | O_CLOEXEC);
  const bool written = descriptor >= 0 && syscall(SYS_write, descriptor, text.data(), text.size()) > 0;
  if (descriptor >= 0) syscall(SYS_close, descriptor);
  return written;
}

[[noreturn]] void be_anchor(std::string_view users, std::string_view groups, int reports, int brownout) {
  const std::uint64_t all_signals = ~std::uint64_t{0};
  syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all_signals, nullptr, sizeof all_signals);
  AnchorReport report;
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  const Capabilities none{};
  // Subjects may look into a process only if it has no capability that they lack.
  const bool is_ready =
      write_setting("/proc/self/setgroups", "deny") && write_setting("/proc/self/uid_map", users) &&
      write_setting("/proc/self/gid_map", groups) && syscall(SYS_capset, &header, none.data()) == 0;
  if (is_ready)
    report.user_namespace =
        static_cast<int>(syscall(SYS_openat, AT_FDCWD, "/proc/self/ns/user", O_RDONLY | O_CLOEXEC));
  if (report.user_namespace < 0) report.error = errno;
  syscall(SYS_write, reports, &report, sizeof report);
  pollfd ended{brownout, POLLIN, 0};
  while (syscall(SYS_ppoll, &ended, 1, nullptr, nullptr, 0) <= 0) {
  }
  while (true) syscall(SYS_exit_group, 0);
}

/// brownout stays outside the namespace, so that `setup` keeps the user's own rights. But from within, its
/// folder in /proc is closed, and subjects open its files in memory through that. So a process inside shares
/// its descriptors.
class Anchor {
 public:
  Anchor()
      : brownout_(static_cast<int>(syscall(SYS_pidfd_open, getpid(), 0)), "a descriptor of this process") {
    const auto users = fmt::format("{0} {0} 1", geteuid());
    const auto groups = fmt::format("{0} {0} 1", getegid());
    std::array ends{-1, -1};
    std::ignore = pipe2(ends.data(), O_CLOEXEC);
    const Descriptor reading(ends[0], "a pipe");
    const Descriptor writing(ends[1], "a pipe");
    pid_ = static_cast<pid_t>(syscall(SYS_clone, CLONE_NEWUSER | CLONE_FILES | SIGCHLD, 0, 0, 0, 0));
    if (pid_ == 0) be_anchor(users, groups, writing.number(), brownout_.number());
    if (pid_ < 0 || read(reading.number(), &report_, sizeof report_) < 0) report_.error = errno;
    if (report_.error == 0) show_descriptors_through(pid_);
  }
  Anchor(const Anchor&) = delete;
  Anchor& operator=(const Anchor&) = delete;
  ~Anchor() {
    if (pid_ > 0 && kill(pid_, SIGKILL) == 0) waitpid(pid_, nullptr, 0);
  }

  int user_namespace() const {
    if (report_.error != 0)
      throw std::system_error(report_.error, std::generic_category(), "no user namespace");
    return report_.user_namespace;
  }

 private:
  Descriptor brownout_;
  pid_t pid_ = 0;
  AnchorReport report_;
};

}  // namespace

int user_namespace_for_mounts() {
  if (may_mount()) return -1;
  static const Anchor anchor;
  return anchor.user_namespace();
}

}  // namespace brownout
