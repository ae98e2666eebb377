// What the objects and archives of Debian 12 call, and glibc 2.31 lacks. Each has its C name only for the
// linker, so that it does not clash with the declaration in a newer header.
#include <dlfcn.h>
#include <link.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <span>

namespace brownout::old_glibc {

/// libstdc++ leaves out its atomic operations while this is set.
extern const char is_single_threaded __asm__("__libc_single_threaded");
const char is_single_threaded = 0;

int skip_name(const unsigned char* name, const unsigned char* end) __asm__("dn_skipname");
int old_skip_name(const unsigned char* name, const unsigned char* end) __asm__("__dn_skipname");
int skip_name(const unsigned char* name, const unsigned char* end) { return old_skip_name(name, end); }

std::uint32_t random_number() __asm__("arc4random");
std::uint32_t random_number() {
  std::uint32_t number = 0;
  if (getentropy(&number, sizeof number) != 0) std::abort();
  return number;
}

void close_from(int first) __asm__("closefrom");
void close_from(int first) {
  if (syscall(SYS_close_range, first, ~0U, 0) == 0) return;
  // Before Linux 5.9.
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  for (rlim_t descriptor = first; descriptor < limit.rlim_cur; ++descriptor)
    close(static_cast<int>(descriptor));
}

const char* name_of_signal(int number) __asm__("sigabbrev_np");
const char* name_of_signal(int number) {
  constexpr std::array names{"HUP",  "INT",    "QUIT", "ILL",   "TRAP", "ABRT", "BUS",  "FPE",
                             "KILL", "USR1",   "SEGV", "USR2",  "PIPE", "ALRM", "TERM", "STKFLT",
                             "CHLD", "CONT",   "STOP", "TSTP",  "TTIN", "TTOU", "URG",  "XCPU",
                             "XFSZ", "VTALRM", "PROF", "WINCH", "POLL", "PWR",  "SYS"};
  return number >= 1 && number <= std::ssize(names) ? names.at(number - 1) : nullptr;
}

/// With this, libgcc finds the tables by which an exception passes through the code at an address.
int find_object(void* address, dl_find_object* found) __asm__("_dl_find_object");
int find_object(void* address, dl_find_object* found) {
  *found = {.dlfo_map_start = address};
  const auto look_in = [](dl_phdr_info* object, std::size_t, void* sought) {
    auto& result = *static_cast<dl_find_object*>(sought);
    const std::span segments(object->dlpi_phdr, object->dlpi_phnum);
    const auto offset = reinterpret_cast<std::uintptr_t>(result.dlfo_map_start) - object->dlpi_addr;
    const auto holds_it = [&](const auto& one) {
      return one.p_type == PT_LOAD && offset - one.p_vaddr < one.p_memsz;
    };
    const auto tables = std::ranges::find(segments, PT_GNU_EH_FRAME, &ElfW(Phdr)::p_type);
    if (tables == segments.end() || std::ranges::none_of(segments, holds_it)) return 0;
    result.dlfo_eh_frame = static_cast<char*>(result.dlfo_map_start) + (tables->p_vaddr - offset);
    return 1;
  };
  return dl_iterate_phdr(look_in, found) == 1 ? 0 : -1;
}

}  // namespace brownout::old_glibc
