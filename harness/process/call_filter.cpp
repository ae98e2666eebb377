#include "harness/process/call_filter.hpp"

#include <fcntl.h>
#include <linux/audit.h>
#include <linux/seccomp.h>
#include <sys/syscall.h>

#include <array>
#include <cerrno>
#include <cstddef>
#include <cstdint>

namespace brownout {
namespace {

using Filter = std::vector<sock_filter>;

#ifdef __aarch64__
constexpr std::uint32_t own_architecture = AUDIT_ARCH_AARCH64;
#else
constexpr std::uint32_t own_architecture = AUDIT_ARCH_X86_64;
#endif

sock_filter load(std::size_t offset) {
  return BPF_STMT(BPF_LD | BPF_W | BPF_ABS, static_cast<std::uint32_t>(offset));
}
sock_filter give(std::uint32_t action) { return BPF_STMT(BPF_RET | BPF_K, action); }
std::size_t argument(std::size_t index) {
  return offsetof(seccomp_data, args) + index * sizeof(std::uint64_t);
}

/// Every way through `steps` must end in an action.
void on_call(Filter& filter, std::uint32_t number, const Filter& steps) {
  filter.push_back(BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, static_cast<std::uint8_t>(steps.size())));
  filter.insert(filter.end(), steps.begin(), steps.end());
}

}  // namespace

std::span<const PathCall> path_calls() {
  static constexpr auto calls = std::to_array<PathCall>({
#ifdef SYS_open
      {.number = SYS_open, .changed = {0}, .flags = 1},
      {.number = SYS_creat, .changed = {0}},
      {.number = SYS_unlink, .changed = {0}},
      {.number = SYS_link, .changed = {1}},
      {.number = SYS_rename, .changed = {1}, .renames = PathArgument{0}},
#endif
      {.number = SYS_openat, .changed = {1, 0}, .flags = 2},
      {.number = SYS_unlinkat, .changed = {1, 0}},
      {.number = SYS_linkat, .changed = {3, 2}},
      {.number = SYS_renameat, .changed = {3, 2}, .renames = PathArgument{1, 0}},
      {.number = SYS_renameat2, .changed = {3, 2}, .renames = PathArgument{1, 0}},
  });
  return calls;
}

std::vector<sock_filter> call_filter(const HeldCalls& held) {
  const std::uint32_t foreign = held.sends ? SECCOMP_RET_ERRNO | ENOSYS : SECCOMP_RET_ALLOW;
  Filter filter{load(offsetof(seccomp_data, arch)),
                BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, own_architecture, 1, 0), give(foreign),
                load(offsetof(seccomp_data, nr))};
  if (held.connects) {
    on_call(filter, SYS_connect, {give(SECCOMP_RET_USER_NOTIF)});
    on_call(filter, SYS_sched_getaffinity, {give(SECCOMP_RET_USER_NOTIF)});
  }
  for (const PathCall& call : path_calls()) {
    if (!held.writes && !(held.renames && call.renames)) continue;
    if (!call.flags) {
      on_call(filter, call.number, {give(SECCOMP_RET_USER_NOTIF)});
      continue;
    }
    on_call(filter, call.number,
            {load(argument(*call.flags)), BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, O_WRONLY | O_RDWR, 0, 1),
             give(SECCOMP_RET_USER_NOTIF), give(SECCOMP_RET_ALLOW)});
  }
  if (held.sends) {
    // Libraries then do without it.
    on_call(filter, SYS_io_uring_setup, {give(SECCOMP_RET_ERRNO | ENOSYS)});
    // The address is a pointer, of which either half may be all zeros.
    on_call(filter, SYS_sendto,
            {load(argument(4)), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 0, 0, 3), load(argument(4) + 4),
             BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 0, 0, 1), give(SECCOMP_RET_ALLOW),
             give(SECCOMP_RET_USER_NOTIF)});
    on_call(filter, SYS_sendmsg,
            {load(argument(2)), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, unheld_flags, 0, 1),
             give(SECCOMP_RET_ALLOW), give(SECCOMP_RET_USER_NOTIF)});
    on_call(filter, SYS_sendmmsg, {give(SECCOMP_RET_USER_NOTIF)});
  }
  filter.push_back(give(SECCOMP_RET_ALLOW));
  return filter;
}

}  // namespace brownout
