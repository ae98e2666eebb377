#pragma once

#include <map>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include <brownout/resilience/policy.hpp>

namespace brownout::resilience {

/// Policies by name, each with counters. Any thread may use it.
class PolicyRegistry {
 public:
  /// Adds the policy, or replaces the one of that name and keeps its counters. Calls in progress keep the
  /// policy that they began with. Throws std::invalid_argument for bad options or an empty name.
  Policy set(PolicyOptions options);

  /// Throws std::out_of_range, with the names that there are.
  Policy at(std::string_view name) const;

  /// In the order of their names.
  std::vector<Policy> all() const;

 private:
  mutable std::mutex mutex_;
  std::map<std::string, Policy, std::less<>> policies_;
};

/// The counters of the policies, and the state of their breakers and bulkheads, in Prometheus's text format.
std::string prometheus_text(const std::vector<Policy>& policies);

}  // namespace brownout::resilience
