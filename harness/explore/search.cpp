#include "harness/explore/search.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include <fmt/format.h>

#include "core/base/strings.hpp"
#include "harness/process/interrupt.hpp"

namespace brownout {
namespace {

/// Schedules that are waiting to be run, each with the end state of the run that it extends.
struct Wave {
  std::vector<Schedule> schedules;
  std::vector<std::uint64_t> states_before;
};

class Search {
 public:
  Search(const SearchLimits& limits, Trials& trials, Progress& progress)
      : mocks_(trials.scenario().mocks), limits_(limits), trials_(trials), progress_(progress) {
    found_.exploration.depth = limits.depth;
  }

  SearchOutcome from(const Trial& healthy) {
    Wave once;
    extend({}, healthy, ~healthy.end_state, once);
    for (depth_ = 1; !once.schedules.empty(); ++depth_) {
      Wave every_attempt;
      Wave deeper;
      run(once, every_attempt, deeper);
      run(every_attempt, every_attempt, deeper);
      if (depth_ == 1) run(long_outages(healthy), every_attempt, deeper);
      once = std::move(deeper);
    }
    fill_grid();
    Exploration& exploration = found_.exploration;
    // A limit that comes with the last run has cut nothing short, and one that only dropped plans has.
    if (exploration.left == 0) exploration.stopped_by.clear();
    if (exploration.left > 0 && exploration.stopped_by.empty()) stop_at(Bound::runs);
    exploration.stopped_by_default = exploration.stopped_by_default && exploration.left > 0;
    return std::move(found_);
  }

 private:
  enum class Bound { runs, time };
  /// For how long a fault lasts, as the grid says it.
  static constexpr std::array<std::string_view, 3> spans{"once", "every time", "over many calls"};

  void stop_at(Bound bound) {
    found_.exploration.stopped_by = bound == Bound::runs ? "--max-runs" : "--max-time";
    found_.exploration.stopped_by_default =
        !(bound == Bound::runs ? limits_.runs_are_given : limits_.time_is_given);
  }

  /// Without tombstones, no client can do anything about a commit that lands after it has cleaned up.
  bool may_commit_late(std::size_t route) const {
    const auto has_tombstones = [&](const RouteSpec& undo) {
      return undo.undoes == route && undo.tombstones;
    };
    return mocks_.routes[route].effect &&
           (limits_.late_commits || std::ranges::any_of(mocks_.routes, has_tombstones));
  }

  void plan(Wave& wave, Schedule schedule, std::uint64_t state_before) {
    // More than could ever be run need only be counted.
    if (std::ssize(wave.schedules) >= limits_.runs) {
      ++found_.exploration.left;
      return;
    }
    wave.schedules.push_back(std::move(schedule));
    wave.states_before.push_back(state_before);
  }

  void extend(const Schedule& schedule, const Trial& trial, std::uint64_t state_before, Wave& wave) {
    for (Injection next : trial.later) {
      // A run that ends as the one before did has only its retries to offer that are new.
      const bool known = trial.end_state == state_before && next.attempt == 1;
      for (next.fault = 0; next.fault < request_faults().size(); ++next.fault) {
        const RequestFault& fault = request_faults()[next.fault];
        if (!fault.fits(next.traits) || fault.is_only_for_card() ||
            (fault.role == RequestFault::Role::late_commit && !may_commit_late(next.route)))
          continue;
        if (known || (fault.is_variant && next.attempt > 1)) {
          ++found_.exploration.pruned;
          continue;
        }
        if (schedule.empty() && !is_in_shard(next)) continue;
        Schedule longer = schedule;
        longer.push_back(next);
        plan(wave, std::move(longer), trial.end_state);
      }
    }
  }

  /// A service remembers failures, and its code for an open breaker runs only after many.
  Wave long_outages(const Trial& healthy) {
    Wave wave;
    if (!std::holds_alternative<ServiceSpec>(trials_.scenario().subject)) return wave;
    // Some libraries judge nothing before a hundred calls. In real time, each call may wait for seconds.
    const int calls = std::max(trials_.clock() == ClockKind::real ? 25 : 120, trials_.scenario().load.calls);
    std::set<std::size_t> routes;
    for (const Injection& place : healthy.later) {
      const auto simplest = std::ranges::find_if(request_faults(), [&](const RequestFault& fault) {
        return fault.must_be_retried && fault.fits(place.traits);
      });
      const Injection outage{.route = place.route,
                             .chain = 0,
                             .fault = static_cast<std::size_t>(simplest - request_faults().begin()),
                             .every_attempt = true,
                             .calls = calls};
      if (routes.insert(place.route).second && is_in_shard(outage)) plan(wave, {outage}, 0);
    }
    return wave;
  }

  /// A shard takes its share of the first faults, with all that follows from them.
  bool is_in_shard(const Injection& first) const {
    const std::size_t number = (first.route + first.chain) * (request_faults().size() + 1) + first.fault;
    return !limits_.shard || std::cmp_equal(number % limits_.shard->count, limits_.shard->index - 1);
  }

  /// Whether a simpler fault at the same place has left the client with the same requests to make.
  bool repeats_a_simpler_fault(Schedule schedule, const Trial& trial) {
    const bool is_variant = request_faults()[schedule.back().fault].is_variant;
    schedule.back().fault = 0;
    std::uint64_t state = trial.end_state;
    for (const Injection& place : trial.later) state += mix(mix(place.route, place.chain), place.attempt);
    return !states_.emplace(std::move(schedule), state).second && is_variant;
  }

  bool may_go_on(std::size_t done, std::size_t planned) {
    Exploration& exploration = found_.exploration;
    progress_.status(fmt::format("depth {}: {} of {} runs; {} so far", depth_, exploration.runs + done,
                                 exploration.runs + planned, counted(found_.groups.size(), "finding")));
    if (std::chrono::steady_clock::now() - began_ >= limits_.time) stop_at(Bound::time);
    return exploration.stopped_by.empty();
  }

  /// In batches, so that memory does not grow with the size of a wave.
  void run(const Wave& wave, Wave& every_attempt, Wave& deeper) {
    constexpr std::size_t batch_size = 2048;
    Exploration& exploration = found_.exploration;
    std::size_t done = 0;
    while (done < wave.schedules.size() && exploration.stopped_by.empty()) {
      const auto waiting = wave.schedules.size() - done;
      const auto batch =
          std::span(wave.schedules)
              .subspan(done, std::min({waiting, batch_size,
                                       static_cast<std::size_t>(limits_.runs - exploration.runs)}));
      if (batch.empty()) stop_at(Bound::runs);
      for (const Trial& trial :
           trials_.run(batch, [&](std::size_t so_far) { return may_go_on(so_far, waiting); })) {
        follow_up(wave.schedules[done], wave.states_before[done], trial, every_attempt, deeper);
        ++done;
      }
      if (interrupt_asked()) exploration.stopped_by = "an interrupt";
    }
    exploration.left += static_cast<int>(wave.schedules.size() - done);
  }

  void follow_up(const Schedule& schedule, std::uint64_t state_before, const Trial& trial,
                 Wave& every_attempt, Wave& deeper) {
    record(schedule, trial);
    if (calls_for(schedule) != 0) return;
    // No program gets past a crash that strikes every time.
    const bool may_last = !schedule.back().every_attempt &&
                          request_faults()[schedule.back().fault].role != RequestFault::Role::crash;
    if (may_last && !trial.retried) ++found_.exploration.pruned;
    if (may_last && trial.retried) {
      Schedule lasting = schedule;
      lasting.back().every_attempt = true;
      plan(every_attempt, std::move(lasting), state_before);
    }
    if (!trial.failure.empty() || depth_ == limits_.depth) return;
    repeats_a_simpler_fault(schedule, trial) ? void(++found_.exploration.pruned)
                                             : extend(schedule, trial, state_before, deeper);
  }

  void record(const Schedule& schedule, const Trial& trial) {
    ++found_.exploration.runs;
    const Injection& last = schedule.back();
    GridCell& cell = cells_[{Injection{.route = last.route,
                                       .chain = std::max(last.chain, 1),
                                       .attempt = last.attempt,
                                       .sent = last.sent},
                             last.fault * spans.size() + (last.calls != 0      ? 2
                                                          : last.every_attempt ? 1
                                                                               : 0)}];
    ++cell.runs;
    found_.exploration.inconclusive += trial.inconclusive ? 1 : 0;
    if (trial.failure.empty()) return;
    auto group = std::ranges::find(found_.groups, trial.failure, &FailureGroup::failure);
    if (group == found_.groups.end())
      group = found_.groups.insert(group, {trial.failure, schedule, trial.seen});
    ++group->runs;
    if (cell.failed++ == 0) cell.finding = static_cast<int>(group - found_.groups.begin()) + 1;
  }

  void fill_grid() {
    Exploration& exploration = found_.exploration;
    std::map<std::size_t, int> columns;
    for (const auto& [place, cell] : cells_) columns[place.second] = 0;
    for (auto& [variant, column] : columns) {
      column = static_cast<int>(exploration.faults.size());
      exploration.faults.push_back(fmt::format("{} {}", request_faults()[variant / spans.size()].heading,
                                               spans.at(variant % spans.size())));
    }
    for (auto& [place, cell] : cells_) {
      const auto name = request_name(place.first, mocks_);
      if (exploration.requests.empty() || exploration.requests.back() != name)
        exploration.requests.push_back(name);
      cell.row = static_cast<int>(exploration.requests.size()) - 1;
      cell.column = columns[place.second];
      exploration.grid.push_back(cell);
    }
  }

  const MockSpec& mocks_;
  const SearchLimits& limits_;
  Trials& trials_;
  Progress& progress_;
  std::chrono::steady_clock::time_point began_ = std::chrono::steady_clock::now();
  int depth_ = 0;
  SearchOutcome found_;
  std::set<std::pair<Schedule, std::uint64_t>> states_;
  std::map<std::pair<Injection, std::size_t>, GridCell> cells_;  ///< by request and variant
};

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

SearchOutcome search(const Trial& healthy, const SearchLimits& limits, Trials& trials, Progress& progress) {
  return Search(limits, trials, progress).from(healthy);
}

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
