#pragma once

#include <atomic>
#include <cstdint>

namespace brownout::resilience {

struct BudgetOptions {
  double ratio = 0.1;  ///< retries earned by each call
  int reserve = 3;     ///< retries in hand at the start
  int most = 100;      ///< retries that can be saved up
};

/// Holds retries and hedges to a share of the calls, so that an outage does not multiply the load.
class RetryBudget {
 public:
  /// Throws std::invalid_argument.
  explicit RetryBudget(BudgetOptions options = {});

  /// Credits one call.
  void earn();
  /// Takes one retry, if there is one.
  bool spend();
  /// Gives back one that was taken and not used.
  void refund() { balance_ += one_retry; }

 private:
  // In millionths of a retry, so that ten calls at 0.1 earn exactly one.
  static constexpr std::int64_t one_retry = 1'000'000;
  std::int64_t wage_;
  std::int64_t most_;
  std::atomic<std::int64_t> balance_;
};

}  // namespace brownout::resilience
