#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>

#include <brownout/resilience/blocking.hpp>
#include <brownout/resilience/cache.hpp>
#include <brownout/resilience/policy.hpp>

namespace brownout::resilience {

struct ToolExecutorOptions {
  PolicyOptions policy = {};  ///< for every tool; its name and breaker are the tool's own
  BreakerOptions breaker = {.after = 3};
  std::size_t most_tools = 1024;  ///< a bound, since names may come from a model
};

/// Gives each named tool its own breaker around its retries, so that one broken tool is refused at once
/// while the others go on.
class ToolExecutor {
 public:
  /// Throws std::invalid_argument.
  explicit ToolExecutor(ToolExecutorOptions options = {});

  /// The tool's policy, made on first use, for either driver. Past `most_tools`, as many more are kept for
  /// as long as they are among the most recently used.
  Policy policy_for(std::string_view tool);

  /// The same by reference, so it throws std::length_error past `most_tools`.
  const Policy& policy(std::string_view tool);

  BreakerState state(std::string_view tool) const;

  template <class Callable>
  auto run(std::string_view tool, Callable&& operation, const Context& context = detail::plain_context()) {
    return resilience::run(policy_for(tool), std::forward<Callable>(operation), context);
  }

 private:
  const Policy* kept_policy(std::string_view tool);

  const ToolExecutorOptions options_;
  mutable std::mutex mutex_;
  std::map<std::string, Policy, std::less<>> policies_;
  Cache<Policy> overflow_;
};

}  // namespace brownout::resilience
