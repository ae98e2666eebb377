#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>

#include "core/base/duration.hpp"
#include "harness/clocks/process_memory.hpp"

namespace brownout::warp {

/// The clock of one Go program. Go reads the time from the vDSO and not through libc, so the process's own
/// copy of the vDSO is given a function that asks the kernel and adds the time skipped so far.
class MovedClock {
 public:
  /// No thread of the process may be running. Throws std::runtime_error, which says why it cannot be done.
  MovedClock(pid_t pid, Duration skipped);

  /// False once the process has ended, or runs another program.
  bool is_in_place() const { return memory_.read<char>(stub_).has_value(); }
  bool set(Duration skipped) const;
  const ProcessMemory& memory() const { return memory_; }

 private:
  ProcessMemory memory_;
  std::uint64_t stub_ = 0;
};

}  // namespace brownout::warp
