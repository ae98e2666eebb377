#include <algorithm>
#include <stdexcept>

#include <brownout/resilience/tools.hpp>

#include "require.hpp"

namespace brownout::resilience {
namespace {

Policy tool_policy(std::string_view tool, const ToolExecutorOptions& options) {
  PolicyOptions own = options.policy;
  own.name = tool;
  own.breaker = std::make_shared<Breaker>(options.breaker);
  return Policy(std::move(own));
}

}  // namespace

ToolExecutor::ToolExecutor(ToolExecutorOptions options)
    : options_(std::move(options)), overflow_(std::max<std::size_t>(options_.most_tools, 1)) {
  detail::require(!options_.policy.breaker, "tools.policy.breaker must be unset: each tool gets its own");
  detail::require(options_.most_tools >= 1, "tools.most_tools must be at least 1");
  tool_policy({}, options_);  // refuses bad options now, rather than at the first call
}

const Policy* ToolExecutor::kept_policy(std::string_view tool) {
  if (const auto known = policies_.find(tool); known != policies_.end()) return &known->second;
  if (policies_.size() == options_.most_tools) return nullptr;
  return &policies_.emplace(tool, tool_policy(tool, options_)).first->second;
}

Policy ToolExecutor::policy_for(std::string_view tool) {
  const std::lock_guard lock(mutex_);
  if (const Policy* kept = kept_policy(tool)) return *kept;
  const std::string name(tool);
  const auto recent = overflow_.get(name, {}, {});
  Policy policy = recent ? recent->value : tool_policy(tool, options_);
  overflow_.put(name, policy, {});
  return policy;
}

const Policy& ToolExecutor::policy(std::string_view tool) {
  const std::lock_guard lock(mutex_);
  if (const Policy* kept = kept_policy(tool)) return *kept;
  throw std::length_error("more tools than tools.most_tools");
}

BreakerState ToolExecutor::state(std::string_view tool) const {
  const std::lock_guard lock(mutex_);
  if (const auto known = policies_.find(tool); known != policies_.end())
    return known->second.options().breaker->state();
  const auto recent = overflow_.get(std::string(tool), {}, {});
  return recent ? recent->value.options().breaker->state() : BreakerState::closed;
}

}  // namespace brownout::resilience
