// Finds the run's page and libc's own functions when the shim is loaded.

#include <dlfcn.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "harness/clocks/warp/shim/shim.h"

extern struct next_symbol first_symbol[] __asm__("__start_next_symbols")
    __attribute__((visibility("hidden")));
extern struct next_symbol last_symbol[] __asm__("__stop_next_symbols") __attribute__((visibility("hidden")));

static struct warp_page* attached;
static bool loaded;

void* resolve(struct next_symbol* symbol) {
  void* address = __atomic_load_n(&symbol->address, __ATOMIC_RELAXED);
  if (address) return address;
  address = dlsym(RTLD_NEXT, symbol->name);
  __atomic_store_n(&symbol->address, address, __ATOMIC_RELAXED);
  return address;
}

static struct warp_page* map_page(void) {
  const char* path = getenv(WARP_PAGE_VARIABLE);
  const int fd = path ? open(path, O_RDWR | O_CLOEXEC | O_NOCTTY) : -1;
  if (fd < 0) return NULL;
  struct warp_page* page = MAP_FAILED;
  if (lseek(fd, 0, SEEK_END) == sizeof *page) {
    page = mmap(NULL, sizeof *page, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
  }
  close(fd);
  if (page == MAP_FAILED) return NULL;
  if (page->magic == WARP_MAGIC) return page;
  munmap(page, sizeof *page);
  return NULL;
}

struct warp_page* shared_page(void) {
  // Other libraries' constructors may run before this one's, and read the clock.
  static THREAD_LOCAL bool mapping;
  if (!WARP_LOAD(attached) && !loaded && !mapping) {
    const int error = errno;
    mapping = true;
    struct warp_page* page = map_page();
    if (page) WARP_STORE(attached, page);
    mapping = false;
    errno = error;
  }
  return WARP_LOAD(attached);
}

void veto(const char* format, ...) {
  struct warp_page* page = shared_page();
  if (!page || !WARP_SWAP(page->veto_state, warp_free, warp_claimed)) return;
  const int error = errno;
  const int used = snprintf(page->veto, sizeof page->veto, "%.40s ", program_invocation_short_name);
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(page->veto + used, sizeof page->veto - (size_t)used, format, arguments);
  va_end(arguments);
  WARP_STORE(page->veto_state, warp_waiting);
  errno = error;
}

void cover(uint32_t* used, uint32_t index) {
  for (uint32_t seen = WARP_LOAD(*used); seen <= index; seen = WARP_LOAD(*used)) {
    (void)WARP_SWAP(*used, seen, index + 1);
  }
}

__attribute__((constructor)) static void load(void) {
  const int error = errno;
  for (struct next_symbol* symbol = first_symbol; symbol < last_symbol; ++symbol) resolve(symbol);
  dlerror();  // an older libc lacks a few, and the program must not find that error waiting
  struct warp_page* page = shared_page();
  loaded = true;
  if (page) {
    warp_add(&page->starters, (uint32_t)getppid());
    drop_old_waits(page);
    drop_old_timers(page);
    inspect_program(NULL);
  }
  errno = error;
}
