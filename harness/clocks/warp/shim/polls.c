// The poll, select and epoll families. A wait that the controller ends is repeated with no time left, so
// that the kernel fills in the results of a timeout.

#include <poll.h>
#include <sys/epoll.h>
#include <sys/select.h>

#include "harness/clocks/warp/shim/shim.h"

static const struct timespec no_time = {0, 0};

static bool takes_time(const struct timespec* span) { return is_valid(span) && to_nanoseconds(span) > 0; }

static int64_t after_milliseconds(int span) { return deadline_after(span * INT64_C(1000000)); }

/// Makes the call `waiting`, of which `mark` is an argument, or in its place or after it the call `at_once`.
#define POLL_UNTIL(deadline, mark, waiting, at_once)                      \
  ({                                                                      \
    const int64_t end = (deadline);                                       \
    int outcome = 0;                                                      \
    if (is_alone_until(end)) {                                            \
      outcome = HARMLESS(at_once);                                        \
      if (outcome == 0) skip_alone_to(end);                               \
    } else {                                                              \
      begin_wait(end, (uintptr_t)(mark));                                 \
      outcome = (waiting);                                                \
      const bool cut_short = end_wait() && outcome < 0 && errno == EINTR; \
      if (cut_short) outcome = (at_once);                                 \
      if (cut_short && outcome == 0) start_alone();                       \
    }                                                                     \
    outcome;                                                              \
  })

/// No handler may run while the thread is alone.
static const sigset_t* unless_alone(const sigset_t* mask) { return is_alone() ? NULL : mask; }

static const sigset_t* admit_deadline(const sigset_t* mask, sigset_t* copy) {
  if (!mask) return NULL;
  *copy = *mask;
  sigdelset(copy, warp_signal);
  return copy;
}

static int warped_poll(struct pollfd* fds, nfds_t count, int span) {
  if (span == 0) return HARMLESS(NEXT(poll)(fds, count, 0));
  if (span < 0) return NEXT(poll)(fds, count, span);
  return POLL_UNTIL(after_milliseconds(span), fds, NEXT(poll)(fds, count, span), NEXT(poll)(fds, count, 0));
}

static int warped_ppoll(struct pollfd* fds, nfds_t count, const struct timespec* span, const sigset_t* mask) {
  if (!takes_time(span)) return NEXT(ppoll)(fds, count, span, mask);
  sigset_t copy;
  return POLL_UNTIL(deadline_after(to_nanoseconds(span)), fds,
                    NEXT(ppoll)(fds, count, span, admit_deadline(mask, &copy)),
                    NEXT(ppoll)(fds, count, &no_time, unless_alone(mask)));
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
  struct timeval none = {0, 0};
  const int result = POLL_UNTIL(deadline, reads, NEXT(select)(count, reads, writes, errors, span),
                                NEXT(select)(count, reads, writes, errors, &none));
  const struct timespec left = to_timespec(result == 0 ? 0 : time_until(deadline));
  *span = (struct timeval){left.tv_sec, left.tv_nsec / 1000};
  return result;
}

HOOK int pselect(int count, fd_set* reads, fd_set* writes, fd_set* errors, const struct timespec* span,
                 const sigset_t* mask) {
  if (!takes_time(span)) return NEXT(pselect)(count, reads, writes, errors, span, mask);
  sigset_t copy;
  return POLL_UNTIL(deadline_after(to_nanoseconds(span)), reads,
                    NEXT(pselect)(count, reads, writes, errors, span, admit_deadline(mask, &copy)),
                    NEXT(pselect)(count, reads, writes, errors, &no_time, unless_alone(mask)));
}

HOOK int epoll_wait(int fd, struct epoll_event* events, int count, int span) {
  if (span == 0) return HARMLESS(NEXT(epoll_wait)(fd, events, count, 0));
  if (span < 0) return NEXT(epoll_wait)(fd, events, count, span);
  return POLL_UNTIL(after_milliseconds(span), events, NEXT(epoll_wait)(fd, events, count, span),
                    NEXT(epoll_wait)(fd, events, count, 0));
}

HOOK int epoll_pwait(int fd, struct epoll_event* events, int count, int span, const sigset_t* mask) {
  if (span <= 0) return NEXT(epoll_pwait)(fd, events, count, span, mask);
  sigset_t copy;
  return POLL_UNTIL(after_milliseconds(span), events,
                    NEXT(epoll_pwait)(fd, events, count, span, admit_deadline(mask, &copy)),
                    NEXT(epoll_pwait)(fd, events, count, 0, unless_alone(mask)));
}

#if __GLIBC_PREREQ(2, 35)
HOOK int epoll_pwait2(int fd, struct epoll_event* events, int count, const struct timespec* span,
                      const sigset_t* mask) {
  if (!NEXT(epoll_pwait2)) {
    errno = ENOSYS;
    return -1;
  }
  if (!takes_time(span)) return NEXT(epoll_pwait2)(fd, events, count, span, mask);
  sigset_t copy;
  return POLL_UNTIL(deadline_after(to_nanoseconds(span)), events,
                    NEXT(epoll_pwait2)(fd, events, count, span, admit_deadline(mask, &copy)),
                    NEXT(epoll_pwait2)(fd, events, count, &no_time, unless_alone(mask)));
}
#endif
