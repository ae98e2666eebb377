// libc's syscall(), through which Rust, libstdc++ and libuv wait on futexes and read times.

#include <linux/futex.h>
#include <stdarg.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "harness/clocks/warp/shim/shim.h"

/// A system call's argument, which is a number or a pointer as the call decides.
union argument {
  long number;
  void* pointer;
};

static long pass_on(long call, const union argument* with) {
  return NEXT(syscall)(call, with[0].number, with[1].number, with[2].number, with[3].number, with[4].number,
                       with[5].number);
}

static long warped_futex(union argument* with) {
  const int operation = (int)with[1].number & FUTEX_CMD_MASK;
  const struct timespec* time = with[3].pointer;
  if ((operation != FUTEX_WAIT && operation != FUTEX_WAIT_BITSET) || !is_valid(time)) {
    return pass_on(SYS_futex, with);
  }
  struct timespec real;
  if (operation == FUTEX_WAIT) {
    begin_wait(deadline_after(to_nanoseconds(time)), (uintptr_t)time);
  } else {
    begin_wait_until(with[1].number & FUTEX_CLOCK_REALTIME ? CLOCK_REALTIME : CLOCK_MONOTONIC, time, &real);
    with[3].pointer = &real;
  }
  const long result = pass_on(SYS_futex, with);
  if (end_wait() && result < 0 && errno == EINTR) errno = ETIMEDOUT;
  return result;
}

/// /proc shows neither such a timer nor such a reading, so the controller could not notice.
static bool escapes_unseen(long call) {
#ifdef SYS_alarm
  if (call == SYS_alarm || call == SYS_time) return true;
#endif
  return call == SYS_setitimer || call == SYS_gettimeofday;
}

HOOK long syscall(long call, ...) {
  union argument with[6];
  va_list arguments;
  va_start(arguments, call);
  for (int index = 0; index < 6; ++index) with[index].number = va_arg(arguments, long);
  va_end(arguments);

  if (call == SYS_futex) return warped_futex(with);
  if (escapes_unseen(call)) veto("uses the clock without the C library (system call %ld)", call);
  const long result = pass_on(call, with);
  if (result == 0 && call == SYS_clock_gettime) warp_reading((clockid_t)with[0].number, with[1].pointer);
  if (result == 0 && call == SYS_statx) warp_statx(with[4].pointer);
  return result;
}
