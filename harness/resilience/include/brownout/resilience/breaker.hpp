#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <optional>

#include <brownout/resilience/clock.hpp>
#include <brownout/resilience/detail/call_window.hpp>

namespace brownout::resilience {

namespace detail {
class Execution;
}

/// Opens a breaker when `ratio` of the calls that ended in the last `window` failed.
struct FailureRate {
  double ratio = 0.5;
  Duration window = std::chrono::seconds(30);  ///< it slides in tenths
  int min_calls = 10;
  int calls = 0;  ///< if not 0, the window is this many calls, however old
};

/// Opens a breaker when `ratio` of the calls in its window were slow, even if they succeeded.
struct SlowCalls {
  Duration after = std::chrono::seconds(10);  ///< of a call's last attempt
  double ratio = 0.5;
};

struct BreakerOptions {
  int after = 5;  ///< failed calls in a row
  Duration cooldown = std::chrono::seconds(30);
  int probes = 1;                        ///< calls let through at once while half open
  std::optional<FailureRate> rate = {};  ///< replaces `after`
  std::optional<SlowCalls> slow = {};    ///< over the window of `rate`, or over the default of that
  int successes = 1;                     ///< probes that must succeed in a row to close it
};

enum class BreakerState { closed, open, half_open };

/// Refuses calls to something that keeps failing. Transient and throttled errors are failures, and an
/// answer that turns a request down, such as a 404, is a success.
class Breaker {
 public:
  /// Throws std::invalid_argument.
  explicit Breaker(BreakerOptions options = {});

  /// An open breaker becomes half open with the first call after its cooldown.
  BreakerState state() const;

  /// Opens it until `close()`, with no probes.
  void open();
  /// Closes it, and forgets the failures so far.
  void close();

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

  Admission admit(Clock& clock);
  /// Ends an admitted call. Returns the new state if that changed it.
  std::optional<BreakerState> record(Era era, Verdict verdict, Duration took, Clock& clock);
  bool is_current(Era era) const;
  bool trips(bool failed, bool slow, Moment now);
  BreakerState enter(BreakerState state, Moment now);

  const BreakerOptions options_;
  /// `era_` while closed with no failure to forget, else 0: healthy calls read this and take no lock.
  std::atomic<Era> healthy_era_{1};
  mutable std::mutex mutex_;
  BreakerState state_ = BreakerState::closed;
  Era era_ = 1;
  int failures_ = 0;
  int probing_ = 0;
  int good_probes_ = 0;
  Moment reopens_{};
  detail::CallWindow window_;
};

}  // namespace brownout::resilience
