// Timed waits on conditions, semaphores, locks and threads. All name a moment, not a span.

#include <pthread.h>
#include <semaphore.h>
#include <string.h>

#include "harness/clocks/warp/shim/shim.h"

/// Makes `call` with `limit` as the real moment that stands for `time`. `call` gives an error number.
#define WAIT_UNTIL(clock, time, call)                             \
  ({                                                              \
    struct timespec real;                                         \
    const bool valid = is_valid(time);                            \
    const struct timespec* limit = valid ? &real : (time);        \
    if (valid) begin_wait_until((clock), (time), &real);          \
    const int outcome = (call);                                   \
    valid&& end_wait() && outcome == EINTR ? ETIMEDOUT : outcome; \
  })

/// libc has no call that tells a condition's clock, and keeps it in a bit that moves between versions.
/// So the bit is found by making one condition of each kind.
static clockid_t clock_of(const pthread_cond_t* condition) {
  static size_t known_place;  // a byte's index times 256, plus the bit
  size_t place = WARP_LOAD(known_place);
  if (place == 0) {
    pthread_cond_t samples[2];
    memset(samples, 0, sizeof samples);
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_cond_init(&samples[0], &attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&samples[1], &attributes);
    for (size_t index = 0; index < sizeof *samples; ++index) {
      const size_t bit = ((unsigned char*)&samples[0])[index] ^ ((unsigned char*)&samples[1])[index];
      if (bit != 0) place = index * 256 + bit;
    }
    WARP_STORE(known_place, place);
  }
  return ((const unsigned char*)condition)[place / 256] & place % 256 ? CLOCK_MONOTONIC : CLOCK_REALTIME;
}

HOOK int pthread_cond_timedwait(pthread_cond_t* condition, pthread_mutex_t* mutex,
                                const struct timespec* time) {
  // glibc has two versions of this function and dlsym may find the old one; it has one of clockwait.
  const __typeof__(&pthread_cond_clockwait) clockwait = NEXT(pthread_cond_clockwait);
  const clockid_t clock = clock_of(condition);
  return WAIT_UNTIL(clock, time,
                    clockwait ? clockwait(condition, mutex, clock, limit)
                              : NEXT(pthread_cond_timedwait)(condition, mutex, limit));
}

HOOK int pthread_cond_clockwait(pthread_cond_t* condition, pthread_mutex_t* mutex, clockid_t clock,
                                const struct timespec* time) {
  return WAIT_UNTIL(clock, time, NEXT(pthread_cond_clockwait)(condition, mutex, clock, limit));
}

static int semaphore_result(int error) {
  if (error != 0) errno = error;
  return error == 0 ? 0 : -1;
}

HOOK int sem_timedwait(sem_t* semaphore, const struct timespec* time) {
  return semaphore_result(
      WAIT_UNTIL(CLOCK_REALTIME, time, NEXT(sem_timedwait)(semaphore, limit) ? errno : 0));
}

HOOK int sem_clockwait(sem_t* semaphore, clockid_t clock, const struct timespec* time) {
  return semaphore_result(WAIT_UNTIL(clock, time, NEXT(sem_clockwait)(semaphore, clock, limit) ? errno : 0));
}

HOOK int pthread_mutex_timedlock(pthread_mutex_t* mutex, const struct timespec* time) {
  return WAIT_UNTIL(CLOCK_REALTIME, time, NEXT(pthread_mutex_timedlock)(mutex, limit));
}

HOOK int pthread_mutex_clocklock(pthread_mutex_t* mutex, clockid_t clock, const struct timespec* time) {
  return WAIT_UNTIL(clock, time, NEXT(pthread_mutex_clocklock)(mutex, clock, limit));
}

HOOK int pthread_rwlock_timedrdlock(pthread_rwlock_t* lock, const struct timespec* time) {
  return WAIT_UNTIL(CLOCK_REALTIME, time, NEXT(pthread_rwlock_timedrdlock)(lock, limit));
}

HOOK int pthread_rwlock_timedwrlock(pthread_rwlock_t* lock, const struct timespec* time) {
  return WAIT_UNTIL(CLOCK_REALTIME, time, NEXT(pthread_rwlock_timedwrlock)(lock, limit));
}

HOOK int pthread_rwlock_clockrdlock(pthread_rwlock_t* lock, clockid_t clock, const struct timespec* time) {
  return WAIT_UNTIL(clock, time, NEXT(pthread_rwlock_clockrdlock)(lock, clock, limit));
}

HOOK int pthread_rwlock_clockwrlock(pthread_rwlock_t* lock, clockid_t clock, const struct timespec* time) {
  return WAIT_UNTIL(clock, time, NEXT(pthread_rwlock_clockwrlock)(lock, clock, limit));
}

HOOK int pthread_timedjoin_np(pthread_t thread, void** result, const struct timespec* time) {
  return WAIT_UNTIL(CLOCK_REALTIME, time, NEXT(pthread_timedjoin_np)(thread, result, limit));
}
