// The kernel stamps files with the real time. This adds what had been skipped when it did.

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "harness/clocks/warp/shim/shim.h"

/// How far off a file's time may be: half of what a check allows.
static const int64_t tolerance = WARP_SECOND / 20;

/// How many jumps had been made when a file got `stamp`: at least, or at most.
static uint32_t jumps_by(const struct warp_page* page, uint32_t count, int64_t stamp, bool at_most) {
  uint32_t low = 0;
  while (low < count) {
    const uint32_t middle = (low + count) / 2;
    const struct warp_jump* jump = &page->jumps[middle];
    if (at_most ? jump->after <= stamp : jump->before < stamp) {
      low = middle + 1;
    } else {
      count = middle;
    }
  }
  return low;
}

static int64_t offset_after(const struct warp_page* page, uint32_t jumps) {
  return jumps == 0 ? 0 : page->jumps[jumps - 1].offset;
}

/// The time of the last read is never worth a veto: any file has one, and the kernel keeps it loosely.
static void warp_stamp(struct timespec* time, bool matters) {
  const struct warp_page* page = shared_page();
  const uint32_t count = page ? WARP_LOAD(page->jumps_used) : 0;
  if (count == 0 || !is_valid(time)) return;
  const int64_t stamp = to_nanoseconds(time);
  // A time in the real future is one that the program set, by its own clock.
  if (stamp < page->jumps[0].before || stamp > warped_now(CLOCK_REALTIME) - skipped_time()) return;
  const int64_t least = offset_after(page, jumps_by(page, count, stamp, false));
  const uint32_t most = jumps_by(page, count, stamp, true);
  if (matters && (most == warp_max_jumps ? skipped_time() : offset_after(page, most)) - least > tolerance) {
    veto("reads the time of a file that changed too close to a jump of the clock");
  }
  *time = to_timespec(stamp + least);
}

/// Pipes and sockets are looked at often, and nobody asks their age.
static bool has_age(unsigned mode) { return S_ISREG(mode) || S_ISDIR(mode) || S_ISLNK(mode); }

static int warp_stat(int result, struct stat* status) {
  if (result == 0 && has_age(status->st_mode)) {
    warp_stamp(&status->st_atim, false);
    warp_stamp(&status->st_mtim, true);
    warp_stamp(&status->st_ctim, true);
  }
  return result;
}

void warp_statx(struct statx* status) {
  if (!has_age(status->stx_mode)) return;
  struct statx_timestamp* stamps[] = {&status->stx_atime, &status->stx_btime, &status->stx_ctime,
                                      &status->stx_mtime};
  for (size_t index = 0; index < 4; ++index) {
    struct timespec time = {stamps[index]->tv_sec, stamps[index]->tv_nsec};
    warp_stamp(&time, stamps[index] != &status->stx_atime);
    stamps[index]->tv_sec = time.tv_sec;
    stamps[index]->tv_nsec = (uint32_t)time.tv_nsec;
  }
}

HOOK int statx(int folder, const char* path, int flags, unsigned mask, struct statx* status) {
  const int result = NEXT(statx)(folder, path, flags, mask, status);
  if (result == 0) warp_statx(status);
  return result;
}

// Before 2.33 glibc has only the forms with a version in front. A program there that looks one of the others
// up, as Java does, finds the hook all the same, which must then ask the kernel.
#define BY_KERNEL(fd, path, flags) (int)NEXT(syscall)(SYS_newfstatat, fd, path, status, flags)

// Each call has a second name for large files, which is the same call on a 64-bit machine.
#define STAT_HOOK(symbol, parameters, otherwise, ...)                 \
  HOOK int hook_##symbol parameters __asm__(#symbol);                 \
  int hook_##symbol parameters {                                      \
    const __auto_type next = NEXT_NAMED(hook_##symbol, #symbol);      \
    return warp_stat(next ? next(__VA_ARGS__) : (otherwise), status); \
  }
#define STAT_HOOKS(symbol, ...) STAT_HOOK(symbol, __VA_ARGS__) STAT_HOOK(symbol##64, __VA_ARGS__)

STAT_HOOKS(stat, (const char* path, struct stat* status), BY_KERNEL(AT_FDCWD, path, 0), path, status)
STAT_HOOKS(lstat, (const char* path, struct stat* status), BY_KERNEL(AT_FDCWD, path, AT_SYMLINK_NOFOLLOW),
           path, status)
STAT_HOOKS(fstat, (int fd, struct stat* status), BY_KERNEL(fd, "", AT_EMPTY_PATH), fd, status)
STAT_HOOKS(fstatat, (int fd, const char* path, struct stat* status, int flags), BY_KERNEL(fd, path, flags),
           fd, path, status, flags)
STAT_HOOKS(__xstat, (int version, const char* path, struct stat* status), BY_KERNEL(AT_FDCWD, path, 0),
           version, path, status)
STAT_HOOKS(__lxstat, (int version, const char* path, struct stat* status),
           BY_KERNEL(AT_FDCWD, path, AT_SYMLINK_NOFOLLOW), version, path, status)
STAT_HOOKS(__fxstat, (int version, int fd, struct stat* status), BY_KERNEL(fd, "", AT_EMPTY_PATH), version,
           fd, status)
STAT_HOOKS(__fxstatat, (int version, int fd, const char* path, struct stat* status, int flags),
           BY_KERNEL(fd, path, flags), version, fd, path, status, flags)
