#include "harness/clocks/process_memory.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <fmt/format.h>

namespace brownout {

ProcessMemory::ProcessMemory(pid_t pid)
    : file_(open(fmt::format("/proc/{}/mem", pid).c_str(), O_RDWR | O_CLOEXEC)) {}

bool ProcessMemory::read(std::uint64_t address, std::span<std::byte> into) const {
  return pread(file_.number(), into.data(), into.size(), static_cast<off_t>(address)) == std::ssize(into);
}

bool ProcessMemory::write(std::uint64_t address, std::span<const std::byte> bytes) const {
  return pwrite(file_.number(), bytes.data(), bytes.size(), static_cast<off_t>(address)) == std::ssize(bytes);
}

}  // namespace brownout
