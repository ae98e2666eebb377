#pragma once

#include <chrono>

#include "core/base/duration.hpp"

namespace brownout {

/// Notices when a run's thread was kept from running for far longer than any allowance covers, as when the
/// machine swaps or the job is suspended.
class StallWatch {
 public:
  void restart();
  /// One step of the event loop is over. A step sleeps for 50 ms at most.
  void stepped();
  bool stalled() const { return stalled_; }

 private:
  std::chrono::steady_clock::time_point sampled_;
  Duration cpu_{};
  bool stalled_ = false;
};

}  // namespace brownout
