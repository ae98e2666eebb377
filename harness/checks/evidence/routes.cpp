#include "harness/checks/evidence/routes.hpp"

#include <algorithm>

namespace brownout {

Routes::Routes(const std::vector<RouteFacts>& routes) {
  for (const auto& facts : routes) {
    facts_[facts.name] = &facts;
    if (!facts.undoes.empty()) undos_[facts.undoes].push_back(facts.name);
    for (const auto& primary : facts.fallback_for) fallbacks_[primary].push_back(facts.name);
  }
}

const RouteFacts& Routes::operator[](const std::string& name) const {
  static const RouteFacts plain;
  const auto found = facts_.find(name);
  return found == facts_.end() ? plain : *found->second;
}

std::span<const std::string> Routes::undos_of(const std::string& name) const {
  const auto found = undos_.find(name);
  return found == undos_.end() ? std::span<const std::string>{} : found->second;
}

bool Routes::is_optional_upstream(const std::string& upstream) const {
  // A slash is the character after the dot.
  const auto first = facts_.lower_bound(upstream + '.');
  const auto last = facts_.lower_bound(upstream + '/');
  return first != last && std::all_of(first, last, [](const auto& route) { return route.second->optional; });
}

std::vector<std::string> Routes::fallbacks_of(const std::string& name) const {
  if (!fallbacks_.contains(name)) return {};
  std::vector<std::string> reached{name};
  for (std::size_t i = 0; i < reached.size(); ++i) {
    const auto next = fallbacks_.find(reached[i]);
    if (next == fallbacks_.end()) continue;
    for (const auto& other : next->second) {
      if (std::ranges::count(reached, other) == 0) reached.push_back(other);
    }
  }
  reached.erase(reached.begin());
  return reached;
}

}  // namespace brownout
