#include <algorithm>
#include <cmath>

#include <brownout/resilience/budget.hpp>

#include "require.hpp"

namespace brownout::resilience {

RetryBudget::RetryBudget(BudgetOptions options)
    : most_(options.most * one_retry), balance_(options.reserve * one_retry) {
  using detail::require;
  require(options.ratio >= 0 && options.ratio <= 1000, "budget.ratio must be from 0 to 1000");
  require(options.most >= 1, "budget.most must be at least 1");
  require(options.reserve >= 0 && options.reserve <= options.most,
          "budget.reserve must be from 0 to budget.most");
  wage_ = std::llround(options.ratio * one_retry);
}

void RetryBudget::earn() {
  std::int64_t balance = balance_.load();
  while (balance < most_ && !balance_.compare_exchange_weak(balance, std::min(balance + wage_, most_))) {
  }
}

bool RetryBudget::spend() {
  std::int64_t balance = balance_.load();
  while (balance >= one_retry) {
    if (balance_.compare_exchange_weak(balance, balance - one_retry)) return true;
  }
  return false;
}

}  // namespace brownout::resilience
