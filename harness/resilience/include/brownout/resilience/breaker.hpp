#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <mutex>
#include <optional>

#include <brownout/resilience/clock.hpp>

namespace brownout::resilience {

namespace detail {
class Execution;
}

/// Opens a breaker when `ratio` of the calls that ended in the last `window` failed.
struct FailureRate {
  double ratio = 0.5;
  Duration window = std::chrono::seconds(30);  ///< it slides in tenths
  int min_calls = 10;
};

struct BreakerOptions {
  int after = 5;  ///< failed calls in a row
  Duration cooldown = std::chrono::seconds(30);
  int probes = 1;                        ///< calls let through at once while half open
  std::optional<FailureRate> rate = {};  ///< replaces `after`
};

enum class BreakerState { closed, open, half_open };

/// Refuses calls to something that keeps failing. Only transient and throttled errors count.
class Breaker {
 public:
  /// Throws std::invalid_argument.
  explicit Breaker(BreakerOptions options = {});

  /// An open breaker becomes half open with the first call after its cooldown.
  BreakerState state() const;

 private:
  friend class detail::Execution;

  enum class Verdict { success, failure, neither };
  /// Counts the changes of state, so that a slow call cannot be held against a later state.
  using Era = std::uint64_t;

  struct Admission {
    Era era = 0;  ///< 0 if refused
    bool half_opened = false;
    Duration retry_after{};
  };

  struct Bucket {
    std::int64_t tick = 0;
    std::int64_t calls = 0;
    std::int64_t failures = 0;
  };

  Admission admit(Clock& clock);
  /// Ends an admitted call. Returns the new state if that changed it.
  std::optional<BreakerState> record(Era era, Verdict verdict, Clock& clock);
  bool trips(bool failed, Moment now);
  BreakerState enter(BreakerState state, Moment now);

  const BreakerOptions options_;
  /// `era_` while closed with no failure to forget, else 0: healthy calls read this and take no lock.
  std::atomic<Era> healthy_era_{1};
  mutable std::mutex mutex_;
  BreakerState state_ = BreakerState::closed;
  Era era_ = 1;
  int failures_ = 0;
  int probing_ = 0;
  Moment reopens_{};
  std::array<Bucket, 10> buckets_{};
};

}  // namespace brownout::resilience
