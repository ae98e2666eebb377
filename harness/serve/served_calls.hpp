#pragma once

#include <vector>

#include "harness/serve/control_bodies.hpp"

namespace brownout {

/// The calls of one run under `serve`. A test tells of a call only at its end, and may never do so. So the
/// upstreams mark each request with the number of calls that had ended, and it gets its call afterwards.
class ServedCalls {
 public:
  explicit ServedCalls(Duration start = {}) : start_(start) {}

  /// Ends the call that began with the run, or at the end of the last one. Throws BadInput beyond the limits.
  void end(Call call, Duration now);
  int ended() const { return static_cast<int>(calls_.size()); }

  void add_to(Run& run) const;

 private:
  Duration start_;
  std::vector<Call> calls_;
  std::size_t output_bytes_ = 0;
};

}  // namespace brownout
