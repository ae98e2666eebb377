#pragma once

#include <deque>

#include "core/model/expectations.hpp"

namespace brownout {

/// Counts results as a declared breaker does, and says when any such breaker must have opened.
class TripRule {
 public:
  explicit TripRule(const ExpectedBreaker& breaker) : breaker_(breaker) {}

  void add(Duration at, bool failed);
  void reset();
  bool must_open() const;
  /// Whether a failure is among what it counts.
  bool has_failures() const { return breaker_.ratio ? wide_.failed > 0 : streak_ > 0; }
  /// "3 failures in a row"
  std::string describe() const;

 private:
  struct Window {
    void add(Duration at, bool is_failure, Duration length);

    std::deque<std::pair<Duration, bool>> results;
    int failed = 0;
  };

  const ExpectedBreaker& breaker_;
  int streak_ = 0;
  // Libraries keep their window in buckets, so it may be a tenth shorter or longer than declared.
  Window narrow_;
  Window wide_;
};

}  // namespace brownout
