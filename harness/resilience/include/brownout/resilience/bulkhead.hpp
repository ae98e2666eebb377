#pragma once

#include <deque>
#include <mutex>
#include <optional>
#include <stop_token>

#include <brownout/resilience/clock.hpp>

namespace brownout::resilience {

namespace detail {
class Execution;
}

/// Lets a bulkhead find its own limit, starting from `limit`. It rises by one for each round of calls that
/// went well while the places were in use, and falls when a call fails or is much slower than usual.
struct AdaptiveLimit {
  int least = 1;
  int most = 200;
  double tolerance = 2;  ///< a call is slow beyond this many times the usual time
  double backoff = 0.9;  ///< what the limit is then multiplied by
};

struct BulkheadOptions {
  int limit = 10;  ///< calls at once, each with its retries
  int queue = 0;   ///< calls that may wait for a place, first come first served
  Duration max_wait = std::chrono::seconds(30);
  std::optional<AdaptiveLimit> adaptive = {};
};

/// Bounds the calls in progress, so that one slow dependency cannot take every thread or connection.
class Bulkhead {
 public:
  /// Throws std::invalid_argument.
  explicit Bulkhead(BulkheadOptions options = {});

  int limit() const;
  int running() const;
  int waiting() const;

 private:
  friend class detail::Execution;

  /// False if the queue is full too. A call that must wait gets a `turn`, which is stopped when it comes.
  /// An undo always finds room in the queue.
  bool enter(std::stop_source& turn, bool undoing);
  /// Takes a place beyond the limit, for an undo whose turn did not come in time.
  void overtake(const std::stop_source& turn);
  /// Gives up the place, or the place in the queue.
  void leave(const std::stop_source& turn);
  /// Tells an adaptive limit how a call's last attempt went.
  void learn(bool failed, Moment began, Moment ended);

  const BulkheadOptions options_;
  mutable std::mutex mutex_;
  double limit_;
  std::optional<Duration> usual_time_;
  Moment lowered_at_ = Moment::min();
  int running_ = 0;
  std::deque<std::stop_source> queue_;
};

}  // namespace brownout::resilience
