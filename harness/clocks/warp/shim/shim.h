#pragma once

// What the shim's files share. Hooks run in signal handlers and after vfork, so nothing here allocates.

#include <errno.h>
#include <signal.h>
#include <stddef.h>
#include <time.h>

#include "harness/clocks/warp/page.h"

#define HOOK __attribute__((visibility("default")))
#define THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

struct next_symbol {
  const char* name;
  void* address;
};

void* resolve(struct next_symbol* symbol);

/// The definition that a hook hides. Each use leaves an entry in one section, so that all are resolved
/// at load time: dlsym takes a lock, and a later call could deadlock.
#define NEXT_NAMED(function, symbol_name)                                                              \
  ({                                                                                                   \
    static struct next_symbol symbol __attribute__((section("next_symbols"))) = {(symbol_name), NULL}; \
    (__typeof__(&(function)))resolve(&symbol);                                                         \
  })
#define NEXT(function) NEXT_NAMED(function, #function)

// alone.c

/// Whether this thread may move the clock to `deadline` by itself. If not, it stops being alone.
bool is_alone_until(int64_t deadline);
void skip_alone_to(int64_t deadline);
/// After a wait that the controller ended: takes up its offer, if it made one. Keeps errno.
void start_alone(void);
bool is_alone(void);
void allow_system_calls(bool allowed);

/// Makes a system call that can wake nobody, and so leaves the thread alone.
#define HARMLESS(call)                   \
  ({                                     \
    allow_system_calls(true);            \
    const __auto_type harmless = (call); \
    allow_system_calls(false);           \
    harmless;                            \
  })

// attach.c

/// The run's page, or null if this process cannot reach it; then every hook only passes its call on.
struct warp_page* shared_page(void);

/// Ends the trust in this run's clock. The reason follows the program's name.
void veto(const char* format, ...) __attribute__((format(printf, 1, 2)));

/// Raises a table's count of used entries to include `index`.
void cover(uint32_t* used, uint32_t index);

// clocks.c

/// This is a Go program, in which the vDSO adds the time skipped so far already.
extern bool clock_is_moved;
int64_t skipped_time(void);
bool is_warped(clockid_t clock);
int64_t warped_now(clockid_t clock);
bool is_valid(const struct timespec* time);
int64_t to_nanoseconds(const struct timespec* time);
struct timespec to_timespec(int64_t nanoseconds);
int64_t deadline_after(int64_t span);
int64_t deadline_at(clockid_t clock, const struct timespec* time);
int64_t time_until(int64_t deadline);
void warp_reading(clockid_t clock, struct timespec* time);

// waits.c

/// Registers the wait that this thread is about to make. `mark` is one of its system call's arguments.
void begin_wait(int64_t deadline, uintptr_t mark);

/// The same for a wait until `time` on `clock`. Fills `real`, which the system call must be given.
void begin_wait_until(clockid_t clock, const struct timespec* time, struct timespec* real);

/// Whether the controller cut the wait short because its deadline had come. Keeps errno.
bool end_wait(void);

/// The `alone_until` of the wait that has just ended.
int64_t offer_of_last_wait(void);

/// Frees the waits of the program that this process ran before exec.
void drop_old_waits(struct warp_page* page);

// timers.c

void drop_old_timers(struct warp_page* page);

// file_times.c

struct statx;
void warp_statx(struct statx* status);

// programs.c

/// Vetoes if the program at `path`, or this one if that is null, would read the real clock.
void inspect_program(const char* path);

/// The same for a name that is looked up in PATH.
void inspect_command(const char* name);
