#include "harness/explore/shrink.hpp"

#include <algorithm>

namespace brownout {
namespace {

/// Each differs from the schedule by one step towards simplicity.
std::vector<Schedule> simpler_than(const Schedule& schedule) {
  std::vector<Schedule> simpler;
  if (const int calls = calls_for(schedule); calls != 0) {
    // With room to spare, so that a breaker which goes by time or by chance opens each time.
    for (const int fewer : {12, 30, 60}) {
      if (fewer < calls) simpler.emplace_back(schedule).front().calls = fewer;
    }
    return simpler;
  }
  const auto with = [&](std::size_t i) -> Injection& { return simpler.emplace_back(schedule)[i]; };
  for (std::size_t i = 0; schedule.size() > 1 && i < schedule.size(); ++i) {
    Schedule& shorter = simpler.emplace_back(schedule);
    shorter.erase(shorter.begin() + static_cast<std::ptrdiff_t>(i));
    for (auto& other : std::span(shorter).subspan(i)) {
      if (other.route == schedule[i].route && other.chain == schedule[i].chain &&
          other.sent == schedule[i].sent)
        other.attempt = std::max(other.attempt - 1, 1);
    }
  }
  for (std::size_t i = 0; i < schedule.size(); ++i) {
    for (std::size_t fault = 0; fault < schedule[i].fault; ++fault) {
      const RequestFault& other = request_faults()[fault];
      if (other.fits(schedule[i].traits) && other.role != RequestFault::Role::late_commit)
        with(i).fault = fault;
    }
    if (schedule[i].every_attempt) with(i).every_attempt = false;
  }
  for (std::size_t i = 0; i < schedule.size(); ++i) {
    if (schedule[i].chain == 1) with(i).chain = 0;
  }
  return simpler;
}

}  // namespace

Schedule shrink(const FailureGroup& group, Trials& trials) {
  Schedule smallest = group.first;
  while (true) {
    const auto candidates = simpler_than(smallest);
    const auto tried = trials.run(candidates, [](std::size_t) { return true; });
    const auto same = std::ranges::find(tried, group.failure, &Trial::failure);
    if (same == tried.end()) return smallest;
    smallest = candidates[same - tried.begin()];
  }
}

}  // namespace brownout
