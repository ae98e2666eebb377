#include "harness/clocks/warp/go/moved_clock.hpp"

#include <dlfcn.h>
#include <elf.h>
#include <sys/auxv.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <stdexcept>

#include <fmt/format.h>

namespace brownout::warp {
namespace {

#ifdef __x86_64__
// It is only ever copied, so it lies among the data. The offset is its last sixteen bytes.
asm(R"(
  .pushsection .rodata
  .hidden brownout_stub_begin, brownout_stub_end
  brownout_stub_begin:
    mov $228, %eax            # SYS_clock_gettime
    syscall
    test %eax, %eax
    jnz 2f
    test %edi, %edi           # the clocks that count CPU time stay: those below 0, and 2 and 3
    js 2f
    shr %edi
    cmp $1, %edi
    je 2f
    mov 3f(%rip), %rcx
    mov 4f(%rip), %rdx
    add 8(%rsi), %rdx
    cmp $1000000000, %rdx
    jl 1f
    sub $1000000000, %rdx
    inc %rcx
  1: add %rcx, (%rsi)
    mov %rdx, 8(%rsi)
  2: ret
  3: .quad 0
  4: .quad 0
  brownout_stub_end:
  .popsection)");
extern "C" const std::byte brownout_stub_begin[];
extern "C" const std::byte brownout_stub_end[];

std::span<const std::byte> stub_code() { return {brownout_stub_begin, brownout_stub_end}; }
#else
std::span<const std::byte> stub_code() { return {}; }
#endif

/// Offsets into the vDSO, which are the same in every process.
struct VdsoLayout {
  std::uint64_t function = 0;
  std::uint64_t spare = 0;  ///< where nothing that is ever loaded lies
};

VdsoLayout own_layout() {
  if (stub_code().empty()) throw std::runtime_error("that is done only on x86-64");
  void* library = dlopen("linux-vdso.so.1", RTLD_LAZY | RTLD_NOLOAD);
  const auto function =
      reinterpret_cast<std::uint64_t>(library ? dlsym(library, "__vdso_clock_gettime") : nullptr);
  const std::uint64_t base = getauxval(AT_SYSINFO_EHDR);
  const ProcessMemory own(getpid());
  const auto header = own.read<Elf64_Ehdr>(base);
  // The table of sections comes last, and only debuggers read it.
  if (function == 0 || !header || std::size_t{header->e_shnum} * header->e_shentsize < stub_code().size())
    throw std::runtime_error("this kernel's vDSO is not as expected");
  return {function - base, header->e_shoff};
}

std::uint64_t vdso_of(pid_t pid) {
  const std::string vector = read_proc(fmt::format("/proc/{}/auxv", pid));
  for (std::size_t at = 0; at + sizeof(Elf64_auxv_t) <= vector.size(); at += sizeof(Elf64_auxv_t)) {
    Elf64_auxv_t entry{};
    std::memcpy(&entry, &vector[at], sizeof entry);
    if (entry.a_type == AT_SYSINFO_EHDR) return entry.a_un.a_val;
  }
  return 0;
}

}  // namespace

MovedClock::MovedClock(pid_t pid, Duration skipped) : memory_(pid) {
  static const VdsoLayout layout = own_layout();
  const std::uint64_t base = vdso_of(pid);
  stub_ = base + layout.spare;
  std::array<std::byte, 5> jump{std::byte{0xe9}};
  const auto distance = static_cast<std::int32_t>(layout.spare - layout.function - jump.size());
  std::memcpy(&jump[1], &distance, sizeof distance);
  if (base == 0 || !memory_.write(stub_, stub_code()) || !set(skipped) ||
      !memory_.write(base + layout.function, jump))
    throw std::runtime_error("this system forbids writing to its vDSO");
}

bool MovedClock::set(Duration skipped) const {
  const auto seconds = std::chrono::floor<std::chrono::seconds>(skipped);
  const std::array<std::int64_t, 2> offset{seconds.count(), (skipped - seconds).count()};
  return memory_.write(stub_ + stub_code().size() - sizeof offset, std::as_bytes(std::span(offset)));
}

}  // namespace brownout::warp
