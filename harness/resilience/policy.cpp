#include <algorithm>
#include <cmath>

#include <brownout/resilience/policy.hpp>

#include "require.hpp"

namespace brownout::resilience {
namespace {

using detail::require;

void validate(const Retry& retry) {
  require(retry.attempts >= 1, "retry.attempts must be at least 1: it includes the first attempt");
  require(retry.base >= Duration::zero(), "retry.base must not be negative");
  require(retry.factor >= 1 && std::isfinite(retry.factor), "retry.factor must be finite and at least 1");
  require(retry.max >= Duration::zero(), "retry.max must not be negative");
  require(retry.jitter.low >= 0 && retry.jitter.low <= retry.jitter.high && std::isfinite(retry.jitter.high),
          "retry.jitter must be a finite range with 0 <= low <= high");
  std::ranges::for_each(retry.on, detail::require_error_name);
  require(retry.longest_hint >= Duration::zero(), "retry.longest_hint must not be negative");
}

void validate(const Hedge& hedge, const Retry& retry) {
  static_assert(Hedge::most_extra == 3);
  require(hedge.after >= Duration::zero(), "hedge.after must not be negative");
  require(hedge.extra >= 1 && hedge.extra <= Hedge::most_extra, "hedge.extra must be from 1 to 3");
  require(retry.attempts >= 2, "hedge needs retry.attempts of at least 2: a hedge is an attempt");
}

}  // namespace

Policy::Policy(PolicyOptions options) {
  validate(options.retry);
  require(!options.timeout || *options.timeout > Duration::zero(), "timeout must be positive");
  require(!options.deadline || *options.deadline > Duration::zero(), "deadline must be positive");
  if (options.hedge) validate(*options.hedge, options.retry);
  options_ = std::make_shared<const PolicyOptions>(std::move(options));
}

Policy Policy::once(std::string name) { return Policy({.name = std::move(name), .retry = {.attempts = 1}}); }

}  // namespace brownout::resilience
