#include <brownout/resilience/registry.hpp>
#include <fmt/format.h>

#include "require.hpp"

namespace brownout::resilience {

Policy PolicyRegistry::set(PolicyOptions options) {
  detail::require(!options.name.empty(), "a policy in a registry needs a name");
  const std::lock_guard lock(mutex_);
  if (!options.counters) {
    const auto old = policies_.find(options.name);
    options.counters = old == policies_.end() ? std::make_shared<Counters>() : old->second.options().counters;
  }
  const Policy policy(std::move(options));
  return policies_.insert_or_assign(policy.name(), policy).first->second;
}

Policy PolicyRegistry::at(std::string_view name) const {
  const std::lock_guard lock(mutex_);
  if (const auto known = policies_.find(name); known != policies_.end()) return known->second;
  std::string names;
  for (const auto& entry : policies_) names += (names.empty() ? "" : ", ") + entry.first;
  throw std::out_of_range(fmt::format("no policy is named \"{}\"; the registry has [{}]", name, names));
}

std::vector<Policy> PolicyRegistry::all() const {
  const std::lock_guard lock(mutex_);
  std::vector<Policy> policies;
  policies.reserve(policies_.size());
  for (const auto& entry : policies_) policies.push_back(entry.second);
  return policies;
}

}  // namespace brownout::resilience
