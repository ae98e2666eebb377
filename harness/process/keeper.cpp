#include "harness/process/keeper.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <sched.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <charconv>
#include <csignal>
#include <cstring>
#include <string_view>

#include "harness/process/call_filter.hpp"
#include "harness/process/descriptor_passing.hpp"

namespace brownout {
namespace {

constexpr int control_descriptor = 3;

void keep_only_own_descriptors(const KeeperOrders& orders) {
  // Through high numbers first, since any of them may sit where another belongs.
  const auto raised = [](int number) { return fcntl(number, F_DUPFD, control_descriptor + 1); };
  const bool clash =
      std::min({orders.input, orders.output, orders.errors, orders.control}) <= control_descriptor;
  const int input = clash ? raised(orders.input) : orders.input;
  const int output = clash ? raised(orders.output) : orders.output;
  const int errors = clash ? raised(orders.errors) : orders.errors;
  const int control = clash ? raised(orders.control) : orders.control;
  dup2(input, STDIN_FILENO);
  dup2(output, STDOUT_FILENO);
  dup2(errors, STDERR_FILENO);
  dup3(control, control_descriptor, O_CLOEXEC);
  closefrom(control_descriptor + 1);
}

/// Gives an errno, or 0.
int join(const Namespaces& spaces) {
  if (spaces.mounts < 0) return 0;
  // TSan starts a thread in the child, and a thread that shares its root with another cannot join.
  const bool joined = unshare(CLONE_FS) == 0 && (spaces.user < 0 || setns(spaces.user, CLONE_NEWUSER) == 0) &&
                      setns(spaces.mounts, CLONE_NEWNS) == 0 && setns(spaces.ipc, CLONE_NEWIPC) == 0 &&
                      fchdir(spaces.root) == 0 && chroot(".") == 0;
  return joined ? 0 : errno;
}

int install_filter(const sock_fprog& filter) {
  // From Linux 5.19 a signal cannot take a thread out of a call that is being answered.
  constexpr unsigned long wait_killable = 1UL << 5;
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0) return -1;
  const long listener = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
                                SECCOMP_FILTER_FLAG_NEW_LISTENER | wait_killable, &filter);
  if (listener >= 0 || errno != EINVAL) return static_cast<int>(listener);
  return static_cast<int>(
      syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER, &filter));
}

/// Whether the filter is in place. The subject inherits it.
bool hand_over_listener(const sock_fprog& filter) {
  const int listener = install_filter(filter);
  send_descriptors(control_descriptor, listener < 0 ? errno : 0, {&listener, listener < 0 ? 0U : 1U},
                   unheld_flags);
  close(listener);
  return listener >= 0;
}

int start_subject(const KeeperOrders& orders, pid_t& subject) {
  sigset_t all;
  sigset_t none;
  sigfillset(&all);
  sigemptyset(&none);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigdefault(&attributes, &all);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);
  // The program is looked for on the subject's own PATH.
  environ = orders.environment;
  return posix_spawnp(&subject, orders.arguments[0], nullptr, &attributes, orders.arguments,
                      orders.environment);
}

enum class Order { none, terminate, stop };

/// Returns when a child has ended, too.
Order next_order() {
  sigset_t all_but_child;
  sigfillset(&all_but_child);
  sigdelset(&all_but_child, SIGCHLD);
  pollfd control{control_descriptor, POLLIN, 0};
  if (ppoll(&control, 1, nullptr, &all_but_child) <= 0) return Order::none;
  char byte = 0;
  return read(control_descriptor, &byte, 1) == 1 ? Order::terminate : Order::stop;
}

/// Leaves the subject unreaped, so that its id still names its group and nobody else's. True if it died of
/// our SIGTERM.
bool wait_for_exit_or_stop(pid_t subject) {
  bool terminated = false;
  while (true) {
    siginfo_t ended{};
    waitid(P_ALL, 0, &ended, WEXITED | WNOHANG | WNOWAIT);
    if (ended.si_pid == subject) return terminated && ended.si_code == CLD_KILLED;
    if (ended.si_pid != 0) {
      waitpid(ended.si_pid, nullptr, 0);
      continue;
    }
    const Order order = next_order();
    if (order == Order::stop) return false;
    if (order == Order::terminate) kill(-subject, SIGTERM);
    terminated = terminated || order == Order::terminate;
  }
}

/// A shell dies of SIGTERM at once, and the program that it started is still owed its grace period.
void wait_for_orphans_or_stop() {
  for (pid_t reaped = 0; (reaped = waitpid(-1, nullptr, WNOHANG)) >= 0;) {
    if (reaped == 0 && next_order() == Order::stop) return;
  }
}

pid_t number_in(std::string_view text) {
  pid_t number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

pid_t parent_of(int proc, const char* process) {
  const int folder = openat(proc, process, O_RDONLY | O_DIRECTORY);
  const int file = openat(folder, "stat", O_RDONLY);
  std::array<char, 256> bytes{};
  const std::string_view stat(bytes.data(), std::max<ssize_t>(read(file, bytes.data(), bytes.size()), 0));
  close(file);
  close(folder);
  // "pid (name) S parent", where the name may hold anything.
  const auto name_end = stat.rfind(") ");
  return name_end == std::string_view::npos ? 0 : number_in(stat.substr(std::min(name_end + 4, stat.size())));
}

int kill_children() {
  int killed = 0;
  const int proc = open("/proc", O_RDONLY | O_DIRECTORY);
  alignas(dirent64) std::array<char, 8192> entries{};
  for (ssize_t size = 0; (size = getdents64(proc, entries.data(), entries.size())) > 0;) {
    for (ssize_t at = 0; at < size;) {
      const auto* entry = reinterpret_cast<const dirent64*>(entries.data() + at);
      at += entry->d_reclen;
      const pid_t process = number_in(entry->d_name);
      if (process == 0 || parent_of(proc, entry->d_name) != getpid()) continue;
      // A group that it leads goes in one blow, which a process that keeps forking cannot outrun.
      kill(-process, SIGKILL);
      if (kill(process, SIGKILL) == 0) ++killed;
    }
  }
  close(proc);
  return killed;
}

int end_everything(pid_t subject, bool orphans_have_grace) {
  if (!orphans_have_grace) kill(-subject, SIGKILL);
  kill(subject, SIGKILL);
  int status = 0;
  waitpid(subject, &status, 0);
  if (orphans_have_grace) wait_for_orphans_or_stop();
  while (true) {
    const pid_t reaped = waitpid(-1, nullptr, WNOHANG);
    if (reaped > 0) continue;
    if (reaped < 0 || kill_children() == 0) return status;
    waitpid(-1, nullptr, 0);
  }
}

}  // namespace

void keep(const KeeperOrders& orders) {
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, nullptr);
  struct sigaction wake{};
  wake.sa_handler = [](int) {};
  sigaction(SIGCHLD, &wake, nullptr);
  // Out of reach of Ctrl-C, and of whoever kills brownout by its group or by its name.
  setsid();
  prctl(PR_SET_NAME, "subject-keeper");
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  KeeperReport report{.directory_error = join(orders.namespaces)};
  keep_only_own_descriptors(orders);
  pid_t subject = 0;
  if (orders.filter && !hand_over_listener(*orders.filter) && orders.needs_filter) _exit(0);
  if (report.directory_error == 0 && chdir(orders.directory) != 0) report.directory_error = errno;
  if (report.directory_error == 0) report.start_error = start_subject(orders, subject);
  for (const int number : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) close(number);
  if (report.directory_error == 0 && report.start_error == 0)
    report.wait_status = end_everything(subject, wait_for_exit_or_stop(subject));
  send(control_descriptor, &report, sizeof report, MSG_NOSIGNAL);
  _exit(0);
}

}  // namespace brownout
