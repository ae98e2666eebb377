#pragma once

#include <mutex>
#include <shared_mutex>

namespace brownout {

/// Lets work go side by side or alone. What waits to be alone is not overtaken.
class Turns {
 public:
  struct Turn {
    std::shared_lock<std::shared_mutex> shared;
    std::unique_lock<std::shared_mutex> alone;
  };

  /// `is_alone` is asked when this is next in line.
  template <class IsAlone>
  Turn take(IsAlone is_alone) {
    const std::scoped_lock in_line(line_);
    return is_alone() ? Turn{.alone = std::unique_lock(room_)} : Turn{.shared = std::shared_lock(room_)};
  }

 private:
  std::mutex line_;
  std::shared_mutex room_;
};

}  // namespace brownout
