#include "harness/process/call_filter.hpp"

#include <linux/audit.h>
#include <linux/seccomp.h>
#include <sys/syscall.h>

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

std::vector<sock_filter> call_filter(const HeldCalls& held) {
  const std::uint32_t foreign = held.sends ? SECCOMP_RET_ERRNO | ENOSYS : SECCOMP_RET_ALLOW;
  Filter filter{load(offsetof(seccomp_data, arch)),
                BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, own_architecture, 1, 0), give(foreign),
                load(offsetof(seccomp_data, nr))};
  if (held.connects) {
    on_call(filter, SYS_connect, {give(SECCOMP_RET_USER_NOTIF)});
    on_call(filter, SYS_sched_getaffinity, {give(SECCOMP_RET_USER_NOTIF)});
  }
  if (held.renames) {
#ifdef SYS_rename
    on_call(filter, SYS_rename, {give(SECCOMP_RET_USER_NOTIF)});
#endif
    on_call(filter, SYS_renameat, {give(SECCOMP_RET_USER_NOTIF)});
    on_call(filter, SYS_renameat2, {give(SECCOMP_RET_USER_NOTIF)});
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
