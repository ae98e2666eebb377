#include "harness/search/shrink.hpp"

namespace brownout {
namespace {

/// With room to spare, so that a breaker which goes by time or by chance opens each time.
std::vector<Schedule> shorter_outages(const Schedule& schedule) {
  std::vector<Schedule> shorter;
  for (const int fewer : {12, 30, 60}) {
    if (fewer < schedule.front().calls) shorter.emplace_back(schedule).front().calls = fewer;
  }
  return shorter;
}

Schedule without(Schedule schedule, std::size_t place) {
  const FaultAddress gone = schedule[place].at;
  schedule.erase(schedule.begin() + static_cast<std::ptrdiff_t>(place));
  for (Injection& other : std::span(schedule).subspan(place)) {
    if (other.at.on == gone.on && other.at.chain == gone.chain && other.at.word == gone.word)
      other.at.attempt = std::max(other.at.attempt - 1, 1);
  }
  return schedule;
}

/// Each differs from the schedule by one step towards simplicity.
std::vector<Schedule> simpler_than(const Schedule& schedule) {
  if (schedule.front().calls != 0) return shorter_outages(schedule);
  std::vector<Schedule> simpler;
  const auto with = [&](std::size_t i) -> Injection& { return simpler.emplace_back(schedule)[i]; };
  for (std::size_t i = 0; schedule.size() > 1 && i < schedule.size(); ++i)
    simpler.push_back(without(schedule, i));
  for (std::size_t i = 0; i < schedule.size(); ++i) {
    // It strikes no request, and so has no simpler form.
    if (schedule[i].fault->role >= CatalogueFault::Role::on_connect) continue;
    for (const CatalogueFault& other : std::span(catalogue().data(), schedule[i].fault)) {
      if (other.fits(schedule[i].traits) && other.role != CatalogueFault::Role::late_commit)
        with(i).fault = &other;
    }
    if (schedule[i].lasts()) with(i).attempts = 1;
  }
  for (std::size_t i = 0; i < schedule.size(); ++i) {
    // A fault on a whole route is easier to read, and finds its request whatever the order.
    if (schedule[i].at.chain != 1 || !schedule[i].lasts()) continue;
    FaultAddress& at = with(i).at;
    at.chain = 0;
    at.content.reset();
  }
  return simpler;
}

}  // namespace

Schedule shrink(Schedule schedule, const std::string& failure, Trials& trials,
                std::chrono::steady_clock::time_point deadline) {
  auto candidates = simpler_than(schedule);
  for (std::size_t tried = 0; tried < candidates.size() && std::chrono::steady_clock::now() < deadline;) {
    const auto batch =
        std::span(candidates).subspan(tried, std::min<std::size_t>(trials.jobs(), candidates.size() - tried));
    const auto results = trials.run(batch, false, [](std::size_t) {});
    const auto same =
        std::ranges::find_if(results, [&](const auto& trial) { return !trial || trial->failure == failure; });
    tried += batch.size();
    if (same == results.end()) continue;
    if (!*same) break;
    schedule = batch[same - results.begin()];
    candidates = simpler_than(schedule);
    tried = 0;
  }
  return schedule;
}

}  // namespace brownout
