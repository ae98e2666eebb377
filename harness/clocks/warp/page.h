#pragma once

// The memory that a run's controller shares with the shim in each of the subject's processes. It is C,
// because the shim is. A deadline is in nanoseconds of the warped CLOCK_MONOTONIC.

#include <stdbool.h>
#include <stdint.h>

#define WARP_PAGE_VARIABLE "BROWNOUT_WARP"
#define WARP_MAGIC UINT64_C(0x62726f776e6f7574)
#define WARP_NEVER (INT64_MAX / 2)
#define WARP_SECOND INT64_C(1000000000)

#define WARP_LOAD(field) __atomic_load_n(&(field), __ATOMIC_SEQ_CST)
#define WARP_STORE(field, value) __atomic_store_n(&(field), (value), __ATOMIC_SEQ_CST)
#define WARP_SWAP(field, from, to) __sync_bool_compare_and_swap(&(field), (from), (to))

enum {
  warp_signal = 59,  // a real-time signal clear of those that glibc, Java and Valgrind take
  warp_max_waits = 8192,
  warp_max_timers = 1024,
  warp_max_jumps = 1 << 18,
};

/// The low bits of a wait's ticket. The other bits count its uses, so that a late swap fails.
enum { warp_free, warp_claimed, warp_waiting, warp_woken, warp_state_mask = 3 };

/// One thread's timed wait.
struct warp_wait {
  uint32_t ticket;
  int32_t pid;
  int32_t tid;
  int64_t deadline;
  int64_t offset;       ///< when it began; while that holds, the kernel ends the wait on time by itself
  uint64_t mark;        ///< an argument of the system call, by which the controller knows it for this wait
  int64_t alone_until;  ///< if not 0: once woken, the thread may move the clock itself up to here (alone.c)
};

/// The `id` of a process's one ITIMER_REAL.
enum { warp_alarm_id = -1 };

/// A timer that ends in a signal. The kernel never arms it: the controller sends the signal.
struct warp_timer {
  int32_t pid;  ///< 0 while the entry is free
  int32_t locked;
  int32_t tid;  ///< 0 to signal the whole process
  int32_t signal;
  int32_t clock;
  int64_t id;
  uint64_t value;
  int64_t deadline;  ///< 0 while disarmed
  int64_t interval;
};

/// Files changed before a jump bear a time up to `before`, and those changed since, `after` or later.
struct warp_jump {
  int64_t before;
  int64_t after;
  int64_t offset;
};

/// A set of numbers, modulo 65536.
struct warp_set {
  uint64_t words[1024];
};

struct warp_page {
  uint64_t magic;
  int64_t offset;  ///< all the time skipped so far
  uint64_t pid_namespace;
  char shim_path[256];
  char page_path[256];

  uint32_t veto_state;  ///< warp_free, warp_claimed, or warp_waiting once `veto` can be read
  char veto[256];

  bool supervised;           ///< the controller is told of each connect, and of each Go program as it starts
  bool met_go;               ///< the subject has started a Go program
  uint32_t connects;         ///< how often the subject has called connect
  bool socket_timeouts;      ///< it has set SO_RCVTIMEO or SO_SNDTIMEO
  bool kernel_timeouts;      ///< it has changed when the kernel gives up on a connection
  struct warp_set ports;     ///< the run's own, and those that the subject listens on
  struct warp_set paths;     ///< hashes of the Unix socket addresses that the subject listens on
  struct warp_set starters;  ///< processes with a child that loaded the shim

  uint32_t waits_used;
  uint32_t timers_used;
  uint32_t jumps_used;
  struct warp_wait waits[warp_max_waits];
  struct warp_timer timers[warp_max_timers];
  struct warp_jump jumps[warp_max_jumps];
};

static inline uint32_t warp_ticket(uint32_t ticket, uint32_t state) {
  return (ticket & ~(uint32_t)warp_state_mask) | state;
}

static inline bool warp_has(const struct warp_set* set, uint32_t number) {
  return (WARP_LOAD(set->words[number / 64 % 1024]) >> number % 64 & 1) != 0;
}

static inline void warp_add(struct warp_set* set, uint32_t number) {
  __atomic_fetch_or(&set->words[number / 64 % 1024], UINT64_C(1) << number % 64, __ATOMIC_SEQ_CST);
}

/// Whether an IPv4 or IPv6 address means this machine. Java writes the first kind as the second.
static inline bool warp_is_loopback(const void* address, bool v4) {
  const unsigned char* bytes = (const unsigned char*)address;
  if (!v4) {
    for (int index = 0; index < 10; ++index) {
      if (bytes[index] != 0) return false;
    }
    const bool mapped = bytes[10] == 0xff && bytes[11] == 0xff;
    if (!mapped) return (bytes[10] | bytes[11] | bytes[12] | bytes[13] | bytes[14]) == 0 && bytes[15] <= 1;
    bytes += 12;
  }
  return bytes[0] == 127 || (bytes[0] | bytes[1] | bytes[2] | bytes[3]) == 0;
}
