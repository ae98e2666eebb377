// Tells a Go program by its file. It is C, because the shim asks too.
#pragma once

#include <elf.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <unistd.h>

static inline bool warp_read_at(int fd, void* data, size_t size, uint64_t offset) {
  return pread(fd, data, size, (off_t)offset) == (ssize_t)size;
}

/// Every linker keeps the section with Go's build information, also in a stripped program without a build id.
static inline bool warp_is_go(int fd) {
  Elf64_Ehdr header;
  Elf64_Shdr names;
  if (!warp_read_at(fd, &header, sizeof header, 0) || memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
      header.e_ident[EI_CLASS] != ELFCLASS64 ||
      !warp_read_at(fd, &names, sizeof names, header.e_shoff + header.e_shstrndx * sizeof names)) {
    return false;
  }
  static const char wanted[] = ".go.buildinfo";
  char all[4096];
  const size_t size = names.sh_size < sizeof all ? names.sh_size : sizeof all;
  return warp_read_at(fd, all, size, names.sh_offset) && memmem(all, size, wanted, sizeof wanted);
}
