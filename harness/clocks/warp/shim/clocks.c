// Clock reads, which add the time skipped so far, and the arithmetic of deadlines.

#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/times.h>
#include <unistd.h>

#include "harness/clocks/warp/shim/shim.h"

bool clock_is_moved;

static int read_real_clock(clockid_t clock, struct timespec* time) {
  return clock_is_moved ? (int)NEXT(syscall)(SYS_clock_gettime, clock, time)
                        : NEXT(clock_gettime)(clock, time);
}

int64_t skipped_time(void) {
  const struct warp_page* page = shared_page();
  return page ? WARP_LOAD(page->offset) : 0;
}

bool is_warped(clockid_t clock) {
  return clock >= 0 && clock <= CLOCK_TAI && clock != CLOCK_PROCESS_CPUTIME_ID &&
         clock != CLOCK_THREAD_CPUTIME_ID;
}

bool is_valid(const struct timespec* time) {
  return time && time->tv_sec >= 0 && time->tv_nsec >= 0 && time->tv_nsec < WARP_SECOND;
}

int64_t to_nanoseconds(const struct timespec* time) {
  return time->tv_sec >= WARP_NEVER / WARP_SECOND ? WARP_NEVER : time->tv_sec * WARP_SECOND + time->tv_nsec;
}

struct timespec to_timespec(int64_t nanoseconds) {
  if (nanoseconds < 0) nanoseconds = 0;
  return (struct timespec){nanoseconds / WARP_SECOND, nanoseconds % WARP_SECOND};
}

void warp_reading(clockid_t clock, struct timespec* time) {
  if (is_warped(clock)) *time = to_timespec(to_nanoseconds(time) + skipped_time());
}

int64_t warped_now(clockid_t clock) {
  struct timespec now = {0, 0};
  read_real_clock(clock, &now);
  return to_nanoseconds(&now) + skipped_time();
}

int64_t deadline_after(int64_t span) {
  const int64_t now = warped_now(CLOCK_MONOTONIC);
  return span >= WARP_NEVER - now ? WARP_NEVER : now + span;
}

int64_t deadline_at(clockid_t clock, const struct timespec* time) {
  const int64_t moment = to_nanoseconds(time);
  if (clock == CLOCK_MONOTONIC || moment == WARP_NEVER) return moment;
  return deadline_after(moment - warped_now(clock));
}

int64_t time_until(int64_t deadline) {
  const int64_t left = deadline - warped_now(CLOCK_MONOTONIC);
  return left > 0 ? left : 0;
}

HOOK int clock_gettime(clockid_t clock, struct timespec* time) {
  const int result = read_real_clock(clock, time);
  if (result == 0) warp_reading(clock, time);
  return result;
}

HOOK int gettimeofday(struct timeval* restrict time, void* restrict zone) {
  const int result = NEXT(gettimeofday)(time, zone);
  const void* volatile wanted = time;  // declared never to be null, yet libc accepts that
  if (result == 0 && wanted) {
    const struct timespec now = to_timespec(warped_now(CLOCK_REALTIME));
    *time = (struct timeval){now.tv_sec, now.tv_nsec / 1000};
  }
  return result;
}

HOOK time_t time(time_t* result) {
  const time_t now = warped_now(CLOCK_REALTIME) / WARP_SECOND;
  if (result) *result = now;
  return now;
}

HOOK int timespec_get(struct timespec* time, int base) {
  const int result = NEXT(timespec_get)(time, base);
  if (result == TIME_UTC) *time = to_timespec(warped_now(CLOCK_REALTIME));
  return result;
}

HOOK clock_t times(struct tms* usage) {
  return NEXT(times)(usage) + skipped_time() / (WARP_SECOND / sysconf(_SC_CLK_TCK));
}
