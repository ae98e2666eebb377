#include "harness/clocks/warp/deadlines.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <span>

namespace brownout::warp {
namespace {

// A subject can write to the page, so its counts are bounded here, and its pids checked before any signal.
std::span<warp_wait> waits_in(const SharedPage& page) {
  return {page->waits, std::min<std::size_t>(WARP_LOAD(page->waits_used), warp_max_waits)};
}

std::span<warp_timer> timers_in(const SharedPage& page) {
  return {page->timers, std::min<std::size_t>(WARP_LOAD(page->timers_used), warp_max_timers)};
}

bool is_waiting(std::uint32_t ticket) { return (ticket & warp_state_mask) == warp_waiting; }

bool is_the_wait(const warp_wait& wait, const BlockedCall& call) {
  return call.timeout() != Timeout::none && call.has_argument(wait.mark);
}

/// The thread may have left the wait by longjmp, or be waiting for a condition's mutex after it.
bool wake(warp_wait& wait, std::uint32_t ticket, const ProcessTree& tree) {
  const pid_t pid = wait.pid;
  const pid_t tid = wait.tid;
  const auto call = tree.processes().contains(pid) ? blocked_call_of(pid, tid) : std::nullopt;
  return call && is_the_wait(wait, *call) &&
         WARP_SWAP(wait.ticket, ticket, warp_ticket(ticket, warp_woken)) &&
         tgkill(pid, tid, warp_signal) == 0;
}

void send_signal(const warp_timer& timer, pid_t pid, std::int64_t overruns) {
  siginfo_t info{};
  info.si_signo = timer.signal;
  info.si_code = SI_TIMER;
  info.si_overrun = static_cast<int>(std::min<std::int64_t>(overruns, INT32_MAX));
  std::memcpy(&info.si_value, &timer.value, sizeof info.si_value);
  if (timer.tid != 0) {
    syscall(SYS_rt_tgsigqueueinfo, pid, timer.tid, timer.signal, &info);
  } else {
    syscall(SYS_rt_sigqueueinfo, pid, timer.signal, &info);
  }
}

bool fire(warp_timer& timer, Moment now, const ProcessTree& tree) {
  const pid_t pid = WARP_LOAD(timer.pid);
  if (!tree.owns(pid) || !WARP_SWAP(timer.locked, 0, 1)) return false;
  const bool due = timer.pid == pid && timer.deadline != 0 && Moment{timer.deadline} <= now;
  if (due) {
    const std::int64_t interval = timer.interval;
    const std::int64_t overruns = interval > 0 ? (now.count() - timer.deadline) / interval : 0;
    const std::int64_t next = interval > 0 ? timer.deadline + (overruns + 1) * interval : 0;
    WARP_STORE(timer.deadline, std::min(next, never.count()));
    send_signal(timer, pid, overruns);
  }
  WARP_STORE(timer.locked, 0);
  return due;
}

bool has_ended(pid_t pid, const ProcessTree& tree) {
  return pid > 0 && !tree.processes().contains(pid) && kill(pid, 0) != 0 && errno == ESRCH;
}

}  // namespace

warp_wait* registered_wait(const SharedPage& page, pid_t tid, const BlockedCall& call) {
  for (warp_wait& wait : waits_in(page)) {
    if (is_waiting(WARP_LOAD(wait.ticket)) && wait.tid == tid && is_the_wait(wait, call)) return &wait;
  }
  return nullptr;
}

Moment earliest_timer(const SharedPage& page, const ProcessTree& tree) {
  Moment earliest = never;
  for (const warp_timer& timer : timers_in(page)) {
    const Moment deadline{WARP_LOAD(timer.deadline)};
    if (deadline != Moment{} && tree.processes().contains(timer.pid)) earliest = std::min(earliest, deadline);
  }
  return earliest;
}

Moment earliest_wait(const SharedPage& page) {
  const Moment now = page.now();
  Moment earliest = never;
  for (const warp_wait& wait : waits_in(page)) {
    if (is_waiting(WARP_LOAD(wait.ticket)) && Moment{wait.deadline} > now)
      earliest = std::min(earliest, Moment{wait.deadline});
  }
  return earliest;
}

std::size_t registered_timers(const SharedPage& page, pid_t pid) {
  const auto timers = timers_in(page);
  return std::count_if(timers.begin(), timers.end(), [pid](const warp_timer& timer) {
    return timer.pid == pid && timer.id != warp_alarm_id;
  });
}

FiredTimers fire_due(const SharedPage& page, const ProcessTree& tree) {
  const Moment now = page.now();
  FiredTimers firing;
  for (warp_timer& timer : timers_in(page)) {
    const Moment deadline{WARP_LOAD(timer.deadline)};
    if (deadline > now) firing.next = std::min(firing.next, deadline);
    if (deadline <= now && deadline != Moment{} && fire(timer, now, tree)) firing.fired = true;
  }
  for (warp_wait& wait : waits_in(page)) {
    const std::uint32_t ticket = WARP_LOAD(wait.ticket);
    if (!is_waiting(ticket) || wait.offset == page.skipped().count()) continue;
    const Moment deadline{wait.deadline};
    if (deadline > now) firing.next = std::min(firing.next, deadline);
    if (deadline <= now && wake(wait, ticket, tree)) firing.fired = true;
  }
  return firing;
}

void sweep(const SharedPage& page, const ProcessTree& tree) {
  for (warp_wait& wait : waits_in(page)) {
    const std::uint32_t ticket = WARP_LOAD(wait.ticket);
    if ((ticket & warp_state_mask) >= warp_waiting && has_ended(wait.pid, tree)) {
      WARP_SWAP(wait.ticket, ticket, warp_ticket(ticket, warp_free));
    }
  }
  for (warp_timer& timer : timers_in(page)) {
    const pid_t pid = WARP_LOAD(timer.pid);
    if (has_ended(pid, tree) && WARP_SWAP(timer.pid, pid, -1)) {
      WARP_STORE(timer.deadline, 0);
      WARP_STORE(timer.pid, 0);
    }
  }
}

}  // namespace brownout::warp
