// Timers. Those that end in a signal are kept in the page and fired by the controller, because it could
// not move the kernel's. It can move a timerfd, so those stay with the kernel.

#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "harness/clocks/warp/shim/shim.h"

/// A timer's time left and its interval.
struct setting {
  int64_t left;
  int64_t interval;
};

static struct warp_timer* find_timer(int64_t id) {
  struct warp_page* page = shared_page();
  const int32_t pid = getpid();
  for (uint32_t index = 0; page && index < WARP_LOAD(page->timers_used); ++index) {
    struct warp_timer* timer = &page->timers[index];
    if (WARP_LOAD(timer->pid) == pid && timer->id == id) return timer;
  }
  return NULL;
}

static struct warp_timer* add_timer(int64_t id, clockid_t clock, int signal) {
  struct warp_page* page = shared_page();
  struct stat space;
  if (page && (stat("/proc/self/ns/pid", &space) != 0 || space.st_ino != page->pid_namespace)) {
    veto("sets a timer inside a process namespace of its own");
    return NULL;
  }
  for (uint32_t index = 0; page && index < warp_max_timers; ++index) {
    struct warp_timer* timer = &page->timers[index];
    if (!WARP_SWAP(timer->pid, 0, -1)) continue;
    *timer = (struct warp_timer){.pid = -1, .signal = signal, .clock = clock, .id = id};
    WARP_STORE(timer->pid, getpid());
    cover(&page->timers_used, index);
    return timer;
  }
  veto("has more than %d timers", warp_max_timers);
  return NULL;
}

/// Returns the old setting, and changes it unless `next` is null. The lock makes sure that no signal comes
/// after its timer was cancelled.
static struct setting exchange(struct warp_timer* timer, const struct setting* next) {
  sigset_t all;
  sigset_t mask;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &mask);
  while (!WARP_SWAP(timer->locked, 0, 1)) sched_yield();
  struct setting old = {0, timer->interval};
  // Zero would say that it is not armed.
  if (timer->deadline != 0) old.left = time_until(timer->deadline) + 1000;
  if (next) {
    timer->interval = next->left > 0 ? next->interval : 0;
    WARP_STORE(timer->deadline, next->left > 0 ? deadline_after(next->left) : 0);
  }
  WARP_STORE(timer->locked, 0);
  pthread_sigmask(SIG_SETMASK, &mask, NULL);
  return old;
}

static void remove_timer(struct warp_timer* timer) {
  exchange(timer, &(struct setting){0, 0});
  WARP_STORE(timer->pid, 0);
}

void drop_old_timers(struct warp_page* page) {
  // An alarm outlives exec; a POSIX timer does not.
  const int32_t pid = getpid();
  for (uint32_t index = 0; index < WARP_LOAD(page->timers_used); ++index) {
    struct warp_timer* timer = &page->timers[index];
    if (WARP_LOAD(timer->pid) == pid && timer->id != warp_alarm_id) remove_timer(timer);
  }
}

static struct timespec from_timeval(struct timeval span) {
  return (struct timespec){span.tv_sec, span.tv_usec * 1000};
}

static struct timeval to_timeval(int64_t span) {
  return (struct timeval){span / WARP_SECOND, span % WARP_SECOND / 1000};
}

static int set_alarm(const struct itimerval* next, struct itimerval* old) {
  const struct timespec left = from_timeval(next->it_value);
  const struct timespec interval = from_timeval(next->it_interval);
  if (!is_valid(&left) || !is_valid(&interval)) return NEXT(setitimer)(ITIMER_REAL, next, old);
  struct warp_timer* timer = find_timer(warp_alarm_id);
  if (!timer && to_nanoseconds(&left) > 0) timer = add_timer(warp_alarm_id, CLOCK_MONOTONIC, SIGALRM);
  if (!timer) return NEXT(setitimer)(ITIMER_REAL, next, old);
  const struct setting was =
      exchange(timer, &(struct setting){to_nanoseconds(&left), to_nanoseconds(&interval)});
  if (old) *old = (struct itimerval){to_timeval(was.interval), to_timeval(was.left)};
  return 0;
}

HOOK int setitimer(__itimer_which_t which, const struct itimerval* next, struct itimerval* old) {
  if (which != ITIMER_REAL) return NEXT(setitimer)(which, next, old);
  return set_alarm(next ? next : &(struct itimerval){{0, 0}, {0, 0}}, old);
}

HOOK int getitimer(__itimer_which_t which, struct itimerval* now) {
  struct warp_timer* timer = which == ITIMER_REAL ? find_timer(warp_alarm_id) : NULL;
  if (!timer) return NEXT(getitimer)(which, now);
  const struct setting is = exchange(timer, NULL);
  *now = (struct itimerval){to_timeval(is.interval), to_timeval(is.left)};
  return 0;
}

HOOK unsigned alarm(unsigned seconds) {
  struct itimerval old = {{0, 0}, {0, 0}};
  set_alarm(&(struct itimerval){{0, 0}, {seconds, 0}}, &old);
  const struct timeval left = old.it_value;
  return (unsigned)left.tv_sec + (left.tv_usec >= 500000 || (left.tv_sec == 0 && left.tv_usec > 0));
}

HOOK useconds_t ualarm(useconds_t span, useconds_t interval) {
  struct itimerval old;
  if (set_alarm(&(struct itimerval){{0, interval}, {0, span}}, &old) != 0) return (useconds_t)-1;
  return (useconds_t)(old.it_value.tv_sec * 1000000 + old.it_value.tv_usec);
}

HOOK int timer_create(clockid_t clock, struct sigevent* event, timer_t* id) {
  const int result = NEXT(timer_create)(clock, event, id);
  // libc's own thread serves SIGEV_THREAD. The controller finds such a timer in /proc, and does not jump.
  if (result != 0 || !is_warped(clock) || (event && event->sigev_notify == SIGEV_THREAD)) return result;
  const int signal = !event ? SIGALRM : event->sigev_notify == SIGEV_NONE ? 0 : event->sigev_signo;
  struct warp_timer* timer = add_timer((intptr_t)*id, clock, signal);
  if (timer) timer->value = (uintptr_t)(event ? event->sigev_value.sival_ptr : *id);
  if (timer && event && event->sigev_notify == SIGEV_THREAD_ID) timer->tid = event->_sigev_un._tid;
  return result;
}

HOOK int timer_delete(timer_t id) {
  struct warp_timer* timer = find_timer((intptr_t)id);
  if (timer) remove_timer(timer);
  return NEXT(timer_delete)(id);
}

/// The span until a moment that a timer was set to; never zero, which would disarm it.
static int64_t span_until(clockid_t clock, const struct timespec* time) {
  return to_nanoseconds(time) == 0 ? 0 : time_until(deadline_at(clock, time)) + 1;
}

HOOK int timer_settime(timer_t id, int flags, const struct itimerspec* next, struct itimerspec* old) {
  struct warp_timer* timer = find_timer((intptr_t)id);
  if (!timer || !next || !is_valid(&next->it_value) || !is_valid(&next->it_interval)) {
    return NEXT(timer_settime)(id, flags, next, old);
  }
  const int64_t left =
      flags & TIMER_ABSTIME ? span_until(timer->clock, &next->it_value) : to_nanoseconds(&next->it_value);
  const struct setting was = exchange(timer, &(struct setting){left, to_nanoseconds(&next->it_interval)});
  if (old) *old = (struct itimerspec){to_timespec(was.interval), to_timespec(was.left)};
  return 0;
}

HOOK int timer_gettime(timer_t id, struct itimerspec* now) {
  struct warp_timer* timer = find_timer((intptr_t)id);
  if (!timer) return NEXT(timer_gettime)(id, now);
  const struct setting is = exchange(timer, NULL);
  *now = (struct itimerspec){to_timespec(is.interval), to_timespec(is.left)};
  return 0;
}

/// The clock of a timerfd, from /proc.
static clockid_t timerfd_clock(int fd) {
  char text[256] = "";
  snprintf(text, sizeof text, "/proc/self/fdinfo/%d", fd);
  const int info = open(text, O_RDONLY | O_CLOEXEC);
  const ssize_t size = pread(info, text, sizeof text - 1, 0);
  close(info);
  text[size > 0 ? size : 0] = '\0';
  const char* field = strstr(text, "clockid:");
  return field ? (clockid_t)strtol(field + strlen("clockid:"), NULL, 10) : CLOCK_MONOTONIC;
}

HOOK int timerfd_settime(int fd, int flags, const struct itimerspec* next, struct itimerspec* old) {
  if (!shared_page() || !(flags & TFD_TIMER_ABSTIME) || !next || !is_valid(&next->it_value)) {
    return NEXT(timerfd_settime)(fd, flags, next, old);
  }
  const int64_t left = span_until(timerfd_clock(fd), &next->it_value);
  return NEXT(timerfd_settime)(fd, 0, &(struct itimerspec){next->it_interval, to_timespec(left)}, old);
}
