#include "harness/clocks/warp/go/go_programs.hpp"

#include <fcntl.h>
#include <linux/futex.h>
#include <sys/syscall.h>

#include <algorithm>
#include <csignal>

#include <fmt/format.h>

#include "harness/clocks/warp/deadlines.hpp"
#include "harness/clocks/warp/go/go_binary.h"

namespace brownout::warp {

bool is_go_program(const std::filesystem::path& file) {
  return warp_is_go(Descriptor(open(file.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY)).number());
}

bool GoPrograms::adopt(pid_t pid) {
  std::erase_if(programs_, [](const auto& entry) { return !entry.second.clock.is_in_place(); });
  if (programs_.contains(pid)) return true;
  // Go asks again later, from any of its threads.
  const bool is_main_thread = number_after(read_proc(fmt::format("/proc/{}/status", pid)), "Tgid:") == pid;
  if (!is_main_thread || !is_go_program(fmt::format("/proc/{}/exe", pid))) return false;
  programs_.emplace(pid, Program{MovedClock(pid, page_.skipped()), page_.now()});
  return true;
}

bool GoPrograms::follows(pid_t pid) const {
  return programs_.contains(pid) && programs_.at(pid).clock.is_in_place();
}

std::optional<Duration> GoPrograms::timeout_of(const Program& program, const BlockedCall& call) const {
  using namespace std::chrono_literals;
  const auto span_at = [&](std::uint64_t address) -> std::optional<Duration> {
    const auto span = program.clock.memory().read<timespec>(address);
    if (!span) return std::nullopt;
    return std::min<std::chrono::seconds>(std::chrono::seconds{span->tv_sec}, std::chrono::years{10}) +
           Duration{span->tv_nsec};
  };
  if (call.timeout() != Timeout::given) return std::nullopt;
  switch (call.number) {
    case SYS_futex:
      return (call.arguments[1] & FUTEX_CMD_MASK) == FUTEX_WAIT ? span_at(call.arguments[3]) : std::nullopt;
    case SYS_epoll_pwait:
      return std::chrono::milliseconds{static_cast<std::int32_t>(call.arguments[3])};
    case SYS_epoll_pwait2:
      return span_at(call.arguments[3]);
    case SYS_nanosleep: {
      // The runtime only naps so. A longer sleep is the program's own, and a signal would cut it short.
      const auto nap = span_at(call.arguments[0]);
      return nap <= 10ms ? nap : std::nullopt;
    }
    default:
      return std::nullopt;
  }
}

std::optional<Moment> GoPrograms::deadline_of(pid_t pid, const BlockedCall& call) const {
  const auto program = programs_.find(pid);
  const auto timeout = program == programs_.end() ? std::nullopt : timeout_of(program->second, call);
  // Go rounds its timers down to a millisecond, and then waits for one more. That would be a second jump.
  constexpr Duration rounded_off = std::chrono::milliseconds{1};
  return timeout ? std::optional(program->second.restarted + *timeout + rounded_off) : std::nullopt;
}

void GoPrograms::restart_waits(pid_t pid, Program& program, const Process& process) {
  // All are chosen first, since one that wakes may change what the others wait for.
  program.runs_when_signalled.clear();
  for (const auto& [tid, thread] : process.threads) {
    if (thread.call && !registered_wait(page_, tid, *thread.call) && timeout_of(program, *thread.call))
      program.runs_when_signalled[tid] = thread.runs;
  }
  program.restarted = page_.now();
  for (const auto& [tid, runs] : program.runs_when_signalled) tgkill(pid, tid, SIGURG);
}

bool GoPrograms::refresh(const ProcessTree& tree) {
  // A shorter one is over as soon in real time.
  constexpr Duration worth_it = std::chrono::milliseconds{1};
  bool any = false;
  for (auto& [pid, program] : programs_) {
    const auto process = tree.processes().find(pid);
    if (process == tree.processes().end()) continue;
    const auto is_stale = [&, &own = program](const auto& entry) {
      const auto& [tid, thread] = entry;
      const auto timeout = thread.call && !registered_wait(page_, tid, *thread.call)
                               ? timeout_of(own, *thread.call)
                               : std::nullopt;
      return timeout > worth_it && own.restarted + *timeout <= page_.now();
    };
    if (std::ranges::none_of(process->second.threads, is_stale)) continue;
    restart_waits(pid, program, process->second);
    any = true;
  }
  return any;
}

bool GoPrograms::move_on(const ProcessTree& tree) {
  // Every clock first, since a program that wakes may wake another.
  const auto is_set = [&](const auto& entry) {
    return entry.second.clock.set(page_.skipped()) || !entry.second.clock.is_in_place();
  };
  const bool all_set = std::ranges::all_of(programs_, is_set);
  for (auto& [pid, program] : programs_) {
    if (tree.processes().contains(pid)) restart_waits(pid, program, tree.processes().at(pid));
  }
  return all_set;
}

bool GoPrograms::missed_signal(pid_t pid, pid_t tid, const Thread& thread) const {
  const auto& signalled = programs_.at(pid).runs_when_signalled;
  // The picture may be older than the signal, so the thread is asked again. One that was woken is not asleep.
  return signalled.contains(tid) && signalled.at(tid) == thread.runs && blocked_call_of(pid, tid) &&
         read_proc(fmt::format("/proc/{}/task/{}/schedstat", pid, tid)) == thread.runs;
}

}  // namespace brownout::warp
