#pragma once

#include <cstdint>
#include <vector>

#include <brownout/resilience/clock.hpp>

namespace brownout::resilience::detail {

/// How recent calls ended: the last `calls` of them, or if that is 0, those of the last `span`, which slides
/// in tenths. The owner locks.
class CallWindow {
 public:
  struct Totals {
    std::int64_t calls = 0;
    std::int64_t failed = 0;
    std::int64_t slow = 0;
  };
  static constexpr int most_calls = 10'000;

  CallWindow(Duration span, int calls);

  void add(bool failed, bool slow, Moment now);
  Totals totals(Moment now) const;
  void clear();

 private:
  struct Bucket {
    std::int64_t tick = 0;
    Totals totals = {};
  };

  std::int64_t tick_at(Moment now) const;

  Duration tick_length_;  ///< zero if each call is a tick
  std::int64_t added_ = 0;
  std::vector<Bucket> buckets_;
};

}  // namespace brownout::resilience::detail
