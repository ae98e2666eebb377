#include <stdexcept>

#include <brownout/resilience/tools.hpp>

#include "require.hpp"

namespace brownout::resilience {
namespace {

Policy policy_for(std::string_view tool, const ToolExecutorOptions& options) {
  PolicyOptions own = options.policy;
  own.name = tool;
  own.breaker = std::make_shared<Breaker>(options.breaker);
  return Policy(std::move(own));
}

}  // namespace

ToolExecutor::ToolExecutor(ToolExecutorOptions options) : options_(std::move(options)) {
  detail::require(!options_.policy.breaker, "tools.policy.breaker must be unset: each tool gets its own");
  detail::require(options_.most_tools >= 1, "tools.most_tools must be at least 1");
  policy_for({}, options_);  // refuses bad options now, rather than at the first call
}

const Policy& ToolExecutor::policy(std::string_view tool) {
  const std::lock_guard lock(mutex_);
  if (const auto known = policies_.find(tool); known != policies_.end()) return known->second;
  if (policies_.size() == options_.most_tools) throw std::length_error("more tools than tools.most_tools");
  return policies_.emplace(tool, policy_for(tool, options_)).first->second;
}

BreakerState ToolExecutor::state(std::string_view tool) const {
  const std::lock_guard lock(mutex_);
  const auto known = policies_.find(tool);
  return known == policies_.end() ? BreakerState::closed : known->second.options().breaker->state();
}

}  // namespace brownout::resilience
