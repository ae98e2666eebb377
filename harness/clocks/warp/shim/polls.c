// The poll, select and epoll families. A wait that the controller ends is repeated with no time left, so
// that the kernel fills in the results of a timeout.

#include <poll.h>
#include <sys/epoll.h>
#include <sys/select.h>

#include "harness/clocks/warp/shim/shim.h"

static const struct timespec no_time = {0, 0};

static bool takes_time(const struct timespec* span) { return is_valid(span) && to_nanoseconds(span) > 0; }

static int64_t after_milliseconds(int span) { return deadline_after(span * INT64_C(1000000)); }

static bool cut_short(int result) { return end_wait() && result < 0 && errno == EINTR; }

static const sigset_t* admit_deadline(const sigset_t* mask, sigset_t* copy) {
  if (!mask) return NULL;
  *copy = *mask;
  sigdelset(copy, warp_signal);
  return copy;
}

static int warped_poll(struct pollfd* fds, nfds_t count, int span) {
  if (span <= 0) return NEXT(poll)(fds, count, span);
  begin_wait(after_milliseconds(span), (uintptr_t)fds);
  const int result = NEXT(poll)(fds, count, span);
  return cut_short(result) ? NEXT(poll)(fds, count, 0) : result;
}

static int warped_ppoll(struct pollfd* fds, nfds_t count, const struct timespec* span, const sigset_t* mask) {
  if (!takes_time(span)) return NEXT(ppoll)(fds, count, span, mask);
  sigset_t copy;
  begin_wait(deadline_after(to_nanoseconds(span)), (uintptr_t)fds);
  const int result = NEXT(ppoll)(fds, count, span, admit_deadline(mask, &copy));
  return cut_short(result) ? NEXT(ppoll)(fds, count, &no_time, mask) : result;
}

HOOK int poll(struct pollfd* fds, nfds_t count, int span) { return warped_poll(fds, count, span); }

HOOK int ppoll(struct pollfd* fds, nfds_t count, const struct timespec* span, const sigset_t* mask) {
  return warped_ppoll(fds, count, span, mask);
}

// What _FORTIFY_SOURCE turns the two into. An overrun goes to libc, which reports it.
HOOK int checked_poll(struct pollfd*, nfds_t, int, size_t) __asm__("__poll_chk");
HOOK int checked_ppoll(struct pollfd*, nfds_t, const struct timespec*, const sigset_t*,
                       size_t) __asm__("__ppoll_chk");

int checked_poll(struct pollfd* fds, nfds_t count, int span, size_t room) {
  if (room / sizeof *fds < count) return NEXT_NAMED(checked_poll, "__poll_chk")(fds, count, span, room);
  return warped_poll(fds, count, span);
}

int checked_ppoll(struct pollfd* fds, nfds_t count, const struct timespec* span, const sigset_t* mask,
                  size_t room) {
  if (room / sizeof *fds < count)
    return NEXT_NAMED(checked_ppoll, "__ppoll_chk")(fds, count, span, mask, room);
  return warped_ppoll(fds, count, span, mask);
}

HOOK int select(int count, fd_set* reads, fd_set* writes, fd_set* errors, struct timeval* span) {
  if (!span || span->tv_sec < 0 || span->tv_usec < 0 || (span->tv_sec == 0 && span->tv_usec == 0)) {
    return NEXT(select)(count, reads, writes, errors, span);
  }
  const struct timespec whole = {span->tv_sec, 0};
  const int64_t deadline = deadline_after(to_nanoseconds(&whole) + span->tv_usec * 1000);
  begin_wait(deadline, (uintptr_t)reads);
  int result = NEXT(select)(count, reads, writes, errors, span);
  if (cut_short(result)) result = NEXT(select)(count, reads, writes, errors, &(struct timeval){0, 0});
  const struct timespec left = to_timespec(result == 0 ? 0 : time_until(deadline));
  *span = (struct timeval){left.tv_sec, left.tv_nsec / 1000};
  return result;
}

HOOK int pselect(int count, fd_set* reads, fd_set* writes, fd_set* errors, const struct timespec* span,
                 const sigset_t* mask) {
  if (!takes_time(span)) return NEXT(pselect)(count, reads, writes, errors, span, mask);
  sigset_t copy;
  begin_wait(deadline_after(to_nanoseconds(span)), (uintptr_t)reads);
  const int result = NEXT(pselect)(count, reads, writes, errors, span, admit_deadline(mask, &copy));
  return cut_short(result) ? NEXT(pselect)(count, reads, writes, errors, &no_time, mask) : result;
}

HOOK int epoll_wait(int fd, struct epoll_event* events, int count, int span) {
  if (span <= 0) return NEXT(epoll_wait)(fd, events, count, span);
  begin_wait(after_milliseconds(span), (uintptr_t)events);
  const int result = NEXT(epoll_wait)(fd, events, count, span);
  return cut_short(result) ? NEXT(epoll_wait)(fd, events, count, 0) : result;
}

HOOK int epoll_pwait(int fd, struct epoll_event* events, int count, int span, const sigset_t* mask) {
  if (span <= 0) return NEXT(epoll_pwait)(fd, events, count, span, mask);
  sigset_t copy;
  begin_wait(after_milliseconds(span), (uintptr_t)events);
  const int result = NEXT(epoll_pwait)(fd, events, count, span, admit_deadline(mask, &copy));
  return cut_short(result) ? NEXT(epoll_pwait)(fd, events, count, 0, mask) : result;
}

#if __GLIBC_PREREQ(2, 35)
HOOK int epoll_pwait2(int fd, struct epoll_event* events, int count, const struct timespec* span,
                      const sigset_t* mask) {
  if (!takes_time(span)) return NEXT(epoll_pwait2)(fd, events, count, span, mask);
  sigset_t copy;
  begin_wait(deadline_after(to_nanoseconds(span)), (uintptr_t)events);
  const int result = NEXT(epoll_pwait2)(fd, events, count, span, admit_deadline(mask, &copy));
  return cut_short(result) ? NEXT(epoll_pwait2)(fd, events, count, &no_time, mask) : result;
}
#endif
