#pragma once

#include <vector>

#include "harness/clocks/warp/idle_state.hpp"

namespace brownout::warp {

/// The subject's armed timerfds, borrowed for one jump and set again to the time that is then left.
class Timerfds {
 public:
  /// `info` is the descriptor's fdinfo.
  void add(const SharedPage& page, pid_t pid, int number, std::string_view info, const std::string& holder,
           IdleState& idle_state);

  bool empty() const { return timers_.empty(); }

  /// Stops them, so that none can fire while the clock is being moved.
  void park();
  void resume(const SharedPage& page);

 private:
  struct Timer {
    Descriptor descriptor;
    Moment deadline{};
    Duration interval{};
  };

  std::vector<Timer> timers_;
};

}  // namespace brownout::warp
