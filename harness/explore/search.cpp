#include "harness/explore/search.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include <fmt/format.h>

#include "core/base/strings.hpp"
#include "harness/explore/reactions.hpp"
#include "harness/process/interrupt.hpp"

namespace brownout {
namespace {

/// A request at which a schedule is to get one more fault.
struct Branch {
  Schedule before;
  std::uint64_t end_state = 0;  ///< of the run of `before`
  Injection place;
  Reactions* reactions = nullptr;  ///< to the faults at such a request
  bool is_first = false;           ///< no such request came before, so every fault is tried here
};

/// Schedules that are waiting to be run.
struct Wave {
  std::vector<Schedule> schedules;
  std::vector<const Branch*> branches;  ///< null for a long outage
};

class Search {
 public:
  Search(const SearchLimits& limits, Trials& trials, Progress& progress)
      : mocks_(trials.scenario().mocks), limits_(limits), trials_(trials), progress_(progress) {
    found_.exploration.depth = limits.depth;
  }

  SearchOutcome from(const Trial& healthy) {
    extend({}, healthy, ~healthy.end_state);
    for (depth_ = 1; !deeper_.empty(); ++depth_) {
      const auto branches = std::exchange(deeper_, {});
      for (const bool firsts : {true, false}) {
        Wave once;
        Wave every_attempt;
        for (const Branch& branch : branches) {
          if (branch.is_first == firsts) plan_faults(branch, once, every_attempt);
        }
        run(once, every_attempt);
        run(every_attempt, every_attempt);
        if (depth_ == 1 && firsts) run(long_outages(healthy), every_attempt);
      }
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

  void plan(Wave& wave, const Branch* branch, const Injection& last) {
    // More than could ever be run need only be counted.
    if (std::ssize(wave.schedules) >= limits_.runs) {
      ++found_.exploration.left;
      return;
    }
    wave.schedules.emplace_back(branch ? branch->before : Schedule{}).push_back(last);
    wave.branches.push_back(branch);
  }

  std::vector<Injection> faults_at(Injection place) const {
    std::vector<Injection> faults;
    for (place.fault = 0; place.fault < request_faults().size(); ++place.fault) {
      const RequestFault& fault = request_faults()[place.fault];
      if (fault.fits(place.traits) && !fault.is_only_for_card() &&
          (fault.role != RequestFault::Role::late_commit || may_commit_late(place.route)))
        faults.push_back(place);
    }
    return faults;
  }

  void extend(const Schedule& schedule, const Trial& trial, std::uint64_t end_state_before) {
    Exploration& exploration = found_.exploration;
    for (const auto& [place, future] : trial.later) {
      // A run that ends as the one before did has only its retries to offer that are new.
      const bool is_known = trial.end_state == end_state_before && place.attempt == 1;
      if (is_known || std::ssize(deeper_) >= limits_.runs) {
        (is_known ? exploration.pruned : exploration.left) += static_cast<int>(faults_at(place).size());
        continue;
      }
      const auto [entry, is_new] = reactions_.try_emplace({future, place.sent, place.traits});
      deeper_.push_back({schedule, trial.end_state, place, &entry->second, is_new || limits_.thorough});
    }
  }

  void plan_faults(const Branch& branch, Wave& once, Wave& every_attempt) {
    for (Injection next : faults_at(branch.place)) {
      if (branch.before.empty() && !is_in_shard(next)) continue;
      if (request_faults()[next.fault].is_variant && next.attempt > 1) {
        ++found_.exploration.pruned;
        continue;
      }
      const auto is_needed = [&] { return branch.is_first || branch.reactions->is_first_of_class(next); };
      is_needed() ? plan(once, &branch, next) : void(++found_.exploration.pruned);
      next.every_attempt = true;
      if (branch.is_first || !branch.reactions->has(next)) continue;
      is_needed() ? plan_lasting(every_attempt, branch, next) : void(++found_.exploration.pruned);
    }
  }

  void plan_lasting(Wave& wave, const Branch& branch, const Injection& next) {
    // One fault on an attempt and on all that follow was tried as one that lasts.
    const auto is_its_beginning = [&](Injection first) {
      ++first.attempt;
      first.every_attempt = true;
      return first == next;
    };
    if (std::ranges::none_of(branch.before, is_its_beginning)) return plan(wave, &branch, next);
    ++found_.exploration.pruned;
  }

  /// A service remembers failures, and its code for an open breaker runs only after many.
  Wave long_outages(const Trial& healthy) {
    Wave wave;
    if (!std::holds_alternative<ServiceSpec>(trials_.scenario().subject)) return wave;
    // Some libraries judge nothing before a hundred calls. In real time, each call may wait for seconds.
    const int calls = std::max(trials_.clock() == ClockKind::real ? 25 : 120, trials_.scenario().load.calls);
    std::set<std::size_t> routes;
    for (const Opening& opening : healthy.later) {
      const Injection& place = opening.place;
      const auto simplest = std::ranges::find_if(request_faults(), [&](const RequestFault& fault) {
        return fault.must_be_retried && fault.fits(place.traits);
      });
      const Injection outage{.route = place.route,
                             .chain = 0,
                             .fault = static_cast<std::size_t>(simplest - request_faults().begin()),
                             .every_attempt = true,
                             .calls = calls};
      if (routes.insert(place.route).second && is_in_shard(outage)) plan(wave, nullptr, outage);
    }
    return wave;
  }

  /// A shard takes its share of the first faults, with all that follows from them.
  bool is_in_shard(const Injection& first) const {
    // A prime above the number of faults, so that each shard gets all kinds of them.
    constexpr std::size_t stride = 101;
    const std::size_t number = (first.route + first.chain) * stride + first.fault;
    return !limits_.shard || std::cmp_equal(number % limits_.shard->count, limits_.shard->index - 1);
  }

  /// Whether a simpler fault at the same place has left the client in the same state.
  bool repeats_a_simpler_fault(Schedule schedule, const Trial& trial) {
    const bool may_be_left_out = !limits_.thorough || request_faults()[schedule.back().fault].is_variant;
    schedule.back().fault = 0;
    schedule.back().every_attempt = false;
    return !states_.emplace(std::move(schedule), trial.state).second && may_be_left_out;
  }

  bool may_go_on(std::size_t done, std::size_t planned) {
    Exploration& exploration = found_.exploration;
    progress_.status(fmt::format("depth {}: {} of {} runs; {} so far", depth_, exploration.runs + done,
                                 exploration.runs + planned, counted(found_.groups.size(), "finding")));
    if (std::chrono::steady_clock::now() - began_ >= limits_.time) stop_at(Bound::time);
    return exploration.stopped_by.empty();
  }

  /// In batches, so that memory does not grow with the size of a wave.
  void run(const Wave& wave, Wave& every_attempt) {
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
        record(wave.schedules[done], trial);
        if (const Branch* branch = wave.branches[done])
          follow_up(wave.schedules[done], *branch, trial, every_attempt);
        ++done;
      }
      if (interrupt_asked()) exploration.stopped_by = "an interrupt";
    }
    exploration.left += static_cast<int>(wave.schedules.size() - done);
  }

  void follow_up(const Schedule& schedule, const Branch& branch, const Trial& trial, Wave& every_attempt) {
    Injection lasting = schedule.back();
    if (branch.is_first) branch.reactions->note(lasting, trial);
    // No program gets past a crash that strikes every time.
    const bool may_last = !std::exchange(lasting.every_attempt, true) &&
                          request_faults()[lasting.fault].role != RequestFault::Role::crash;
    if (may_last && (branch.is_first || !branch.reactions->has(lasting)))
      trial.retries > 0 ? plan_lasting(every_attempt, branch, lasting) : void(++found_.exploration.pruned);
    if (!trial.failure.empty() || depth_ == limits_.depth) return;
    repeats_a_simpler_fault(schedule, trial) ? void(++found_.exploration.pruned)
                                             : extend(schedule, trial, branch.end_state);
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
  std::vector<Branch> deeper_;
  std::map<std::tuple<std::uint64_t, std::string, RequestTraits>, Reactions> reactions_;
  std::set<std::pair<Schedule, std::uint64_t>> states_;
  std::map<std::pair<Injection, std::size_t>, GridCell> cells_;  ///< by request and variant
};

}  // namespace

SearchOutcome search(const Trial& healthy, const SearchLimits& limits, Trials& trials, Progress& progress) {
  return Search(limits, trials, progress).from(healthy);
}

}  // namespace brownout
