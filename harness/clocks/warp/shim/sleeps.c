// The sleep family, and waiting for a signal.

#include <threads.h>
#include <unistd.h>

#include "harness/clocks/warp/shim/shim.h"

/// Like clock_nanosleep, these two return an error number.
static int sleep_until(clockid_t clock, const struct timespec* time) {
  if (is_alone() && is_alone_until(deadline_at(clock, time))) {
    skip_alone_to(deadline_at(clock, time));
    return 0;
  }
  struct timespec real;
  begin_wait_until(clock, time, &real);
  const int error = NEXT(clock_nanosleep)(clock, TIMER_ABSTIME, &real, NULL);
  if (!end_wait() || error != EINTR) return error;
  start_alone();
  return 0;
}

static int sleep_for(const struct timespec* span, struct timespec* left) {
  if (!is_valid(span)) return NEXT(clock_nanosleep)(CLOCK_MONOTONIC, 0, span, left);
  const int64_t deadline = deadline_after(to_nanoseconds(span));
  const struct timespec time = to_timespec(deadline);
  const int error = sleep_until(CLOCK_MONOTONIC, &time);
  if (error == EINTR && left) *left = to_timespec(time_until(deadline));
  return error;
}

static int through_errno(int error) {
  if (error == 0) return 0;
  errno = error;
  return -1;
}

HOOK int clock_nanosleep(clockid_t clock, int flags, const struct timespec* time, struct timespec* left) {
  if (!is_warped(clock) || !is_valid(time)) return NEXT(clock_nanosleep)(clock, flags, time, left);
  return flags & TIMER_ABSTIME ? sleep_until(clock, time) : sleep_for(time, left);
}

HOOK int nanosleep(const struct timespec* span, struct timespec* left) {
  return through_errno(sleep_for(span, left));
}

HOOK int usleep(useconds_t microseconds) {
  const struct timespec span = to_timespec(microseconds * INT64_C(1000));
  return through_errno(sleep_for(&span, NULL));
}

HOOK unsigned sleep(unsigned seconds) {
  struct timespec span = {seconds, 0};
  return through_errno(sleep_for(&span, &span)) == 0 ? 0 : (unsigned)span.tv_sec;
}

HOOK int thrd_sleep(const struct timespec* span, struct timespec* left) {
  const int error = sleep_for(span, left);
  return error == 0 ? 0 : error == EINTR ? -1 : -2;
}

HOOK int sigtimedwait(const sigset_t* set, siginfo_t* info, const struct timespec* span) {
  if (!is_valid(span)) return NEXT(sigtimedwait)(set, info, span);
  sigset_t others = *set;
  sigdelset(&others, warp_signal);
  begin_wait(deadline_after(to_nanoseconds(span)), (uintptr_t)span);
  const int result = NEXT(sigtimedwait)(&others, info, span);
  if (end_wait() && result < 0 && errno == EINTR) errno = EAGAIN;
  return result;
}
