// Knows the programs that the shim cannot reach. One that ends without ever sleeping would otherwise read
// the real clock unseen.

#include <elf.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "harness/clocks/warp/go/go_binary.h"
#include "harness/clocks/warp/shim/shim.h"

static bool changes_user(int fd) {
  struct stat status;
  return fstat(fd, &status) == 0 && (((status.st_mode & S_ISUID) && status.st_uid != getuid()) ||
                                     ((status.st_mode & S_ISGID) && status.st_gid != getgid()));
}

/// What sort of program this is, if it is one that warp cannot reach.
static const char* unreachable_sort(int fd) {
  Elf64_Ehdr header;
  if (!warp_read_at(fd, &header, sizeof header, 0) || memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
    return NULL;
  if (header.e_ident[EI_CLASS] != ELFCLASS64) return "a 32-bit program";
  bool dynamic = false;
  for (uint64_t index = 0; index < header.e_phnum; ++index) {
    Elf64_Phdr segment;
    if (!warp_read_at(fd, &segment, sizeof segment, header.e_phoff + index * sizeof segment)) return NULL;

    if (segment.p_type == PT_INTERP) dynamic = true;
  }
  return !dynamic ? "a static program" : changes_user(fd) ? "a set-user-ID program" : NULL;
}

/// Python and Node run glibc's loader and its ldconfig to find libraries. Neither cares what time it is.
static bool is_part_of_libc(const char* path) {
  const char* name = basename(path);
  return strncmp(name, "ldconfig", strlen("ldconfig")) == 0 ||
         strncmp(name, "ld-linux", strlen("ld-linux")) == 0;
}

void inspect_program(const char* path) {
  struct warp_page* page = shared_page();
  if (!page || (path && is_part_of_libc(path))) return;
  const int error = errno;
  if (path && access(page->page_path, F_OK) != 0) {
    veto("starts %.120s as another user or in a sandbox, where it reads the real clock", path);
  }
  const int fd = open(path ? path : "/proc/self/exe", O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
  if (fd >= 0) {
    const bool is_go = warp_is_go(fd);
    if (!path) clock_is_moved = is_go && page->supervised;
    // Under a supervisor, the controller moves a Go program's clock by other means.
    const char* sort = !is_go ? unreachable_sort(fd) : page->supervised ? NULL : "a Go program";
    if (is_go) WARP_STORE(page->met_go, true);
    if (sort && path) veto("starts %.120s, %s, which reads the real clock", path, sort);
    if (sort && !path) veto("is %s, which reads the real clock", sort);
    close(fd);
  }
  errno = error;
}

void inspect_command(const char* name) {
  if (strchr(name, '/')) {
    inspect_program(name);
    return;
  }
  const char* folder = getenv("PATH");
  for (folder = folder ? folder : "/bin:/usr/bin";; ++folder) {
    const int length = (int)strcspn(folder, ":");
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%.*s%s%s", length, folder, length > 0 ? "/" : "", name);
    if (access(path, X_OK) == 0) {
      inspect_program(path);
      return;
    }
    folder += length;
    if (*folder == '\0') return;
  }
}
