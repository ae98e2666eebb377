#include "harness/search/agenda.hpp"

#include <bit>

namespace brownout {

void Agenda::add(Entry entry) {
  // A second fault costs as much as a single one at the eighth like request.
  constexpr int cost_of_depth = 4;
  std::uint64_t identity = 0;
  int cost = 0;
  for (const Injection& injection : entry.schedule) {
    identity += injection.identity();
    cost += cost_of_depth + static_cast<int>(injection.fault->rank);
  }
  if (!known_.insert(identity).second) return;
  const Injection& last = entry.schedule.back();
  cost += static_cast<int>(
      std::bit_width(like_ones_[mix(digest(last.fault->name, entry.situation), last.attempts)]++));
  const Order order{cost, !last.traits.writes, last.fault - catalogue().data(), known_.size()};
  waiting_.emplace(order, std::move(entry));
  if (waiting_.size() <= most_runs_) return;
  waiting_.erase(std::prev(waiting_.end()));
  ++beyond_;
}

std::vector<Agenda::Entry> Agenda::take(std::size_t most) {
  std::vector<Entry> taken;
  while (taken.size() < most && !waiting_.empty())
    taken.push_back(std::move(waiting_.extract(waiting_.begin()).mapped()));
  return taken;
}

}  // namespace brownout
