#pragma once

#include <memory>
#include <optional>
#include <string>

#include <brownout/resilience/breaker.hpp>
#include <brownout/resilience/budget.hpp>
#include <brownout/resilience/bulkhead.hpp>
#include <brownout/resilience/counters.hpp>
#include <brownout/resilience/error.hpp>
#include <brownout/resilience/rate_limiter.hpp>
#include <brownout/resilience/retry.hpp>
#include <brownout/resilience/throttle.hpp>

namespace brownout::resilience {

/// Starts another attempt beside a slow one, if the call is safe to repeat. The first success wins.
struct Hedge {
  static constexpr int most_extra = 3;

  Duration after = std::chrono::milliseconds(200);
  int extra = 1;  ///< hedges beside each slow attempt, `after` apart
};

/// From the outside in: deadline, breaker, throttle, bulkhead, retry and hedge (within the budget), rate
/// limiter, timeout. For another order, nest two policies. The shared parts may serve many policies.
struct PolicyOptions {
  std::string name = {};
  Retry retry = {};
  std::optional<Duration> timeout = {};   ///< each attempt
  std::optional<Duration> deadline = {};  ///< the whole call, waits included
  std::optional<Hedge> hedge = {};
  std::shared_ptr<Breaker> breaker = {};
  std::shared_ptr<RetryBudget> budget = {};
  std::shared_ptr<Bulkhead> bulkhead = {};
  std::shared_ptr<RateLimiter> rate_limiter = {};
  Classifier classify = {};
  std::shared_ptr<Throttle> throttle = {};
  std::shared_ptr<Counters> counters = {};
};

/// How to make a call. It never changes, is cheap to copy, and may be used from any thread.
class Policy {
 public:
  /// Throws std::invalid_argument, naming the option.
  explicit Policy(PolicyOptions options = {});

  /// One attempt and nothing else.
  static Policy once(std::string name);

  const PolicyOptions& options() const { return *options_; }
  const std::string& name() const { return options_->name; }

 private:
  std::shared_ptr<const PolicyOptions> options_;
};

}  // namespace brownout::resilience
