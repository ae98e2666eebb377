#pragma once

#include <deque>
#include <mutex>
#include <stop_token>

#include <brownout/resilience/clock.hpp>

namespace brownout::resilience {

namespace detail {
class Execution;
}

struct BulkheadOptions {
  int limit = 10;  ///< calls at once, each with its retries
  int queue = 0;   ///< calls that may wait for a place, first come first served
  Duration max_wait = std::chrono::seconds(30);
};

/// Bounds the calls in progress, so that one slow dependency cannot take every thread or connection.
class Bulkhead {
 public:
  /// Throws std::invalid_argument.
  explicit Bulkhead(BulkheadOptions options = {});

  int running() const;
  int waiting() const;

 private:
  friend class detail::Execution;

  /// False if the queue is full too. A call that must wait gets a `turn`, which is stopped when it comes.
  bool enter(std::stop_source& turn);
  /// Gives up the place, or the place in the queue.
  void leave(const std::stop_source& turn);

  const BulkheadOptions options_;
  mutable std::mutex mutex_;
  int running_ = 0;
  std::deque<std::stop_source> queue_;
};

}  // namespace brownout::resilience
