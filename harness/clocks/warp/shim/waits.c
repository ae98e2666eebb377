// Tells the controller of each timed wait, and lets it end one whose deadline has come.
//
// The controller marks the wait as woken and then sends the signal. A thread that finds the mark stays
// until the signal has come, so the signal never interrupts anything but the wait that it was meant for.

#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "harness/clocks/warp/shim/shim.h"

static THREAD_LOCAL struct warp_wait* current;
static THREAD_LOCAL uint32_t current_ticket;
static THREAD_LOCAL struct timespec* volatile current_limit;
static THREAD_LOCAL volatile sig_atomic_t signalled;
static THREAD_LOCAL int64_t offer;

static void on_deadline(int number) {
  (void)number;
  // libc repeats an interrupted wait on a lock or a condition. With this limit, that times out at once.
  if (current_limit) *current_limit = (struct timespec){0, 0};
  signalled = 1;
}

static int32_t thread_id(void) { return (int32_t)NEXT(syscall)(SYS_gettid); }

/// Programs reset and block signals wholesale, so both are checked before every wait.
static bool listen_for_deadline(void) {
  struct sigaction action;
  sigaction(warp_signal, NULL, &action);
  // Go's runtime takes every signal, whether or not the program wants it, and needs handlers to use its
  // stack.
  const bool is_gos = clock_is_moved && action.sa_handler != on_deadline;
  if (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN || is_gos) {
    action = (struct sigaction){.sa_handler = on_deadline, .sa_flags = is_gos ? SA_ONSTACK : 0};
    sigaction(warp_signal, &action, NULL);
  } else if (action.sa_handler != on_deadline) {
    veto("handles signal %d, which warp needs", warp_signal);
    return false;
  }
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, warp_signal);
  return pthread_sigmask(SIG_UNBLOCK, &only, NULL) == 0;
}

static struct warp_wait* claim(struct warp_page* page) {
  for (uint32_t index = 0; index < warp_max_waits; ++index) {
    struct warp_wait* wait = &page->waits[index];
    const uint32_t ticket = WARP_LOAD(wait->ticket);
    const uint32_t next = warp_ticket(ticket + warp_state_mask + 1, warp_claimed);
    if ((ticket & warp_state_mask) == warp_free && WARP_SWAP(wait->ticket, ticket, next)) {
      cover(&page->waits_used, index);
      return wait;
    }
  }
  veto("has more than %d threads waiting at once", warp_max_waits);
  return NULL;
}

static void register_wait(int64_t deadline, int64_t offset, uintptr_t mark, struct timespec* limit) {
  // A wait that a signal handler interrupted or jumped out of is given up. Should it go on, the
  // controller finds a wait that it does not know, and does not jump.
  if (current && current->tid == thread_id()) end_wait();
  current = NULL;
  struct warp_page* page = shared_page();
  struct warp_wait* wait = page && listen_for_deadline() ? claim(page) : NULL;
  if (!wait) return;
  wait->pid = getpid();
  wait->tid = thread_id();
  wait->deadline = deadline;
  wait->offset = offset;
  wait->mark = mark;
  wait->alone_until = 0;
  signalled = 0;
  current_limit = limit;
  current_ticket = warp_ticket(wait->ticket, warp_waiting);
  WARP_STORE(wait->ticket, current_ticket);
  current = wait;
}

void begin_wait(int64_t deadline, uintptr_t mark) { register_wait(deadline, skipped_time(), mark, NULL); }

void begin_wait_until(clockid_t clock, const struct timespec* time, struct timespec* real) {
  const int64_t offset = skipped_time();
  *real = to_timespec(to_nanoseconds(time) - offset);
  register_wait(deadline_at(clock, time), offset, (uintptr_t)real, real);
}

bool end_wait(void) {
  struct warp_wait* wait = current;
  const uint32_t ticket = current_ticket;
  if (!wait) return false;
  current = NULL;
  const bool woken = !WARP_SWAP(wait->ticket, ticket, warp_ticket(ticket, warp_free));
  if (woken) {
    const int error = errno;
    offer = WARP_LOAD(wait->alone_until);
    const int64_t patience = deadline_after(WARP_SECOND);
    while (!signalled && time_until(patience) > 0) sched_yield();
    (void)WARP_SWAP(wait->ticket, warp_ticket(ticket, warp_woken), warp_ticket(ticket, warp_free));
    errno = error;
  }
  current_limit = NULL;
  return woken;
}

int64_t offer_of_last_wait(void) { return offer; }

void drop_old_waits(struct warp_page* page) {
  const int32_t pid = getpid();
  for (uint32_t index = 0; index < WARP_LOAD(page->waits_used); ++index) {
    struct warp_wait* wait = &page->waits[index];
    const uint32_t ticket = WARP_LOAD(wait->ticket);
    // A thread that another library's constructor started may be waiting already.
    if ((ticket & warp_state_mask) >= warp_waiting && wait->pid == pid && wait->tid == pid) {
      (void)WARP_SWAP(wait->ticket, ticket, warp_ticket(ticket, warp_free));
    }
  }
}
