#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <span>

#include "harness/clocks/warp/proc.hpp"

namespace brownout {

/// The memory of the program that a process is running now. After an exec, or its end, nothing can be read.
class ProcessMemory {
 public:
  explicit ProcessMemory(pid_t pid);

  /// Whether all of it was read, or written. A write also reaches pages that the process itself may only
  /// read.
  bool read(std::uint64_t address, std::span<std::byte> into) const;
  bool write(std::uint64_t address, std::span<const std::byte> bytes) const;

  template <class T>
  std::optional<T> read(std::uint64_t address) const {
    T value{};
    return read(address, std::as_writable_bytes(std::span(&value, 1))) ? std::optional(value) : std::nullopt;
  }

 private:
  warp::Descriptor file_;
};

}  // namespace brownout
