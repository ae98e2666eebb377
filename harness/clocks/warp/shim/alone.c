// Lets a thread that only polls move the clock by itself, which costs far less than a jump by the controller.
//
// The controller makes the offer when it has seen everything else asleep until some later moment. That stays
// true for as long as the thread wakes nobody, and it can only do so by a system call. So the kernel is told
// to trap them all (syscall user dispatch, Linux 5.11). The first ends the arrangement, and is then made
// again.

#include <string.h>
#include <sys/prctl.h>
#include <ucontext.h>

#include "harness/clocks/warp/shim/shim.h"

// As in linux/prctl.h, where that is new enough.
enum { set_dispatch = 59, dispatch_off = 0, dispatch_on = 1, calls_pass = 0, calls_trap = 1 };

static THREAD_LOCAL volatile int64_t alone_until;
static THREAD_LOCAL volatile char selector;
// Only a process with one thread gets the offer.
static sigset_t own_mask;
static struct sigaction own_action;

bool is_alone(void) { return alone_until != 0; }

void allow_system_calls(bool allowed) { selector = allowed || !is_alone() ? calls_pass : calls_trap; }

static void stop_trapping(void) {
  selector = calls_pass;
  alone_until = 0;
  prctl(set_dispatch, dispatch_off, 0UL, 0UL, 0UL);
  sigaction(SIGSYS, &own_action, NULL);
}

bool is_alone_until(int64_t deadline) {
  if (!is_alone()) return false;
  if (deadline < alone_until) return true;
  stop_trapping();
  sigprocmask(SIG_SETMASK, &own_mask, NULL);
  return false;
}

void skip_alone_to(int64_t deadline) {
  struct warp_page* page = shared_page();
  const int64_t offset = skipped_time() + time_until(deadline);
  // No file has changed since the controller's own jump, so this counts as a part of that one.
  const uint32_t jumps = WARP_LOAD(page->jumps_used);
  if (jumps > 0 && jumps < warp_max_jumps) page->jumps[jumps - 1].offset = offset;
  WARP_STORE(page->offset, offset);
}

#ifdef __x86_64__

/// The signals that a thread brings on itself. All others wait until it is no longer alone.
static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP};

static void on_system_call(int number, siginfo_t* info, void* place) {
  (void)number;
  (void)info;
  enum { instruction_bytes = 2, kernel_mask_bytes = 8 };
  ucontext_t* context = place;
  stop_trapping();
  memcpy(&context->uc_sigmask, &own_mask, kernel_mask_bytes);
  context->uc_mcontext.gregs[REG_RIP] -= instruction_bytes;
}

/// A trap while SIGSYS is blocked would end the process, and the program's own handlers may block it.
static bool may_trap(void) {
  sigset_t pending;
  struct sigaction action;
  if (sigpending(&pending) != 0 || !sigisemptyset(&pending)) return false;
  for (size_t index = 0; index < sizeof faults / sizeof *faults; ++index) {
    if (sigaction(faults[index], NULL, &action) != 0 || sigismember(&action.sa_mask, SIGSYS)) return false;
  }
  return sigaction(SIGSYS, NULL, &own_action) == 0 && own_action.sa_handler == SIG_DFL;
}

static void start_trapping(int64_t until) {
  sigset_t others;
  sigfillset(&others);
  sigdelset(&others, SIGSYS);
  for (size_t index = 0; index < sizeof faults / sizeof *faults; ++index) sigdelset(&others, faults[index]);
  selector = calls_pass;
  if (prctl(set_dispatch, dispatch_on, 0UL, 0UL, &selector) != 0) return;
  sigprocmask(SIG_SETMASK, &others, &own_mask);
  sigaction(SIGSYS, &(struct sigaction){.sa_sigaction = on_system_call, .sa_flags = SA_SIGINFO}, NULL);
  alone_until = until;
  selector = calls_trap;
}

void start_alone(void) {
  const int error = errno;
  if (offer_of_last_wait() != 0 && may_trap()) start_trapping(offer_of_last_wait());
  errno = error;
}

#else

void start_alone(void) {}

#endif
