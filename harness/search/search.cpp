#include "harness/search/search.hpp"

#include <fmt/format.h>

#include "core/base/strings.hpp"
#include "harness/process/interrupt.hpp"
#include "harness/search/agenda.hpp"
#include "harness/search/grid.hpp"
#include "harness/search/shrink.hpp"

namespace brownout {
namespace {

using std::chrono::steady_clock;

class Search {
 public:
  Search(const SearchLimits& limits, Trials& trials, Progress& progress)
      : world_(*trials.scenario().world), limits_(limits), trials_(trials), progress_(progress) {
    exploration_.depth = limits.depth;
  }

  SearchOutcome from(const Trial& healthy) {
    told_ = {healthy.result.warnings.begin(), healthy.result.warnings.end()};
    told_.insert(clock_warning(healthy.result));
    extend({}, healthy);
    for (const Injection& injection : trials_.unaimed()) {
      if (is_in_shard(injection)) agenda_.add({{injection}, injection.identity()});
    }
    if (world_.is_service()) add_long_outages(healthy);
    const TimeBudget budget(end_);
    while (!agenda_.empty() && !must_stop()) run_next();
    exploration_.left += static_cast<int>(agenda_.size());
    // A limit that comes with the last run has cut nothing short.
    if (exploration_.left > 0 || interrupt_asked() || found_.error) note_why_it_stopped();
    if (more_warnings_ > 0)
      found_.warnings.push_back(
          fmt::format("the search had {} beyond these", counted(more_warnings_, "warning")));
    grid_.write_to(exploration_);
    return std::move(found_);
  }

 private:
  using FaultRole = CatalogueFault::Role;

  bool must_stop() const {
    return exploration_.runs >= limits_.runs || steady_clock::now() >= end_ || interrupt_asked() ||
           found_.error;
  }

  void note_why_it_stopped() {
    const bool is_late = steady_clock::now() >= end_;
    exploration_.stopped_by = interrupt_asked() ? "an interrupt"
                              : found_.error    ? "an error"
                              : is_late         ? "--max-time"
                                                : "--max-runs";
    exploration_.stopped_by_default =
        !interrupt_asked() && !found_.error && !(is_late ? limits_.time_is_given : limits_.runs_are_given);
  }

  /// Without tombstones, no client can do anything about a commit that lands after it has cleaned up.
  bool may_commit_late(const FaultAddress& at) const {
    const auto& routes = world_.mocks.routes;
    const auto route = std::ranges::find(routes, at.on.front(), &RouteSpec::name);
    const auto has_tombstones = [&](const RouteSpec& undo) {
      return undo.tombstones && undo.undoes == static_cast<std::size_t>(route - routes.begin());
    };
    return route != routes.end() && route->effect &&
           (limits_.late_commits || std::ranges::any_of(routes, has_tombstones));
  }

  bool is_combined(const CatalogueFault& fault) const {
    return limits_.thorough || fault.rank != CatalogueFault::Rank::minor;
  }

  /// A shard takes its share of the first faults, with all that follows from them.
  bool is_in_shard(const Injection& first) const {
    return !limits_.shard ||
           std::cmp_equal(first.identity() % limits_.shard->count, limits_.shard->index - 1);
  }

  /// Adds each fault at each request that came after the schedule's last.
  void extend(const Schedule& schedule, const Trial& trial) {
    const std::uint64_t so_far =
        schedule.empty() ? 0 : digest(schedule.back().at.on.front(), trial.end_state);
    for (const auto& [at, traits, kind] : trial.later) {
      for (const CatalogueFault& fault : catalogue()) {
        const Injection next{.at = at, .fault = &fault, .traits = traits};
        if (!fault.fits(traits) || fault.is_only_for_card() ||
            (fault.role == FaultRole::late_commit && !may_commit_late(at)))
          continue;
        if (schedule.empty() ? !is_in_shard(next) : !is_combined(fault)) continue;
        Schedule longer = schedule;
        longer.push_back(next);
        agenda_.add({std::move(longer), mix(mix(so_far, kind), at.attempt)});
      }
    }
  }

  /// A service remembers failures, and its code for an open breaker runs only after many.
  void add_long_outages(const Trial& healthy) {
    // Some libraries judge nothing before a hundred calls. In real time, each call may wait for seconds.
    const int calls = std::max(healthy.result.clock == name_of(ClockKind::real) ? 25 : 120,
                               trials_.scenario().plan.load.calls);
    for (const Trial::Next& next : healthy.later) {
      if (next.traits.is_background || next.traits.is_poll) continue;
      const auto simplest = std::ranges::find_if(catalogue(), [&](const CatalogueFault& fault) {
        return fault.must_be_retried && fault.fits(next.traits);
      });
      const Injection outage{{.on = next.at.on, .chain = 0}, &*simplest, every_attempt, calls, next.traits};
      if (is_in_shard(outage)) agenda_.add({{outage}, outage.identity()});
    }
  }

  /// The same fault on every attempt. Where none followed, that is the run that was just made.
  void add_lasting(Agenda::Entry entry, const Trial& trial) {
    Injection& last = entry.schedule.back();
    if (last.lasts() || !trial.retried || !last.fault->may_last(last.traits)) return;
    // On one attempt and on all that follow it is the fault that lasts from that attempt on.
    Injection earlier = last;
    --earlier.at.attempt;
    if (std::ranges::count(entry.schedule, earlier.identity(), &Injection::identity) > 0) return;
    last.attempts = every_attempt;
    agenda_.add(std::move(entry));
  }

  /// In batches whose size does not depend on --jobs, so that the order does not either.
  void run_next() {
    const int size = std::min(std::clamp(exploration_.runs / 4, 32, 1024), limits_.runs - exploration_.runs);
    const auto entries = agenda_.take(size);
    std::vector<Schedule> schedules;
    std::ranges::transform(entries, std::back_inserter(schedules), &Agenda::Entry::schedule);
    auto trials = trials_.run(schedules, true, [&](std::size_t done) {
      progress_.status(fmt::format("{} of {} known runs; {} so far", exploration_.runs + done,
                                   exploration_.runs + entries.size() + agenda_.size(),
                                   counted(found_.groups.size(), "finding")));
    });
    for (std::size_t i = 0; i < entries.size(); ++i) {
      const bool was_made = trials[i] && trials[i]->result.verdict != Verdict::error;
      if (was_made) follow_up(entries[i], *trials[i]);
      exploration_.left += was_made ? 0 : 1;
      if (trials[i] && !was_made && !found_.error) found_.error = std::move(trials[i]);
    }
    for (FailureGroup& group : found_.groups) {
      if (group.state == FailureGroup::State::not_tried_again && !found_.error) confirm(group);
    }
  }

  void follow_up(const Agenda::Entry& entry, Trial& trial) {
    const Schedule& schedule = entry.schedule;
    ++exploration_.runs;
    exploration_.missed += trial.missed ? 1 : 0;
    keep_warnings(trial.result);
    add_lasting(entry, trial);
    const bool goes_deeper = std::ssize(schedule) < limits_.depth && schedule.back().calls == 0 &&
                             is_combined(*schedule.back().fault);
    if (goes_deeper && (trial.failure.empty() || limits_.thorough)) extend(schedule, trial);
    grid_.count(schedule, trial.failure.empty() ? 0 : add_failure(schedule, trial));
  }

  /// Gives the number of its group.
  int add_failure(const Schedule& schedule, Trial& trial) {
    constexpr int most_tries = 3;
    auto group = std::ranges::find(found_.groups, trial.failure, &FailureGroup::failure);
    const bool is_new = group == found_.groups.end();
    if (is_new) group = found_.groups.insert(group, {trial.failure});
    // What one schedule showed by chance, another may show every time.
    if (is_new || (group->state == FailureGroup::State::did_not_come_again && group->tries < most_tries)) {
      group->schedule = schedule;
      group->result = std::move(trial.result);
      group->state = FailureGroup::State::not_tried_again;
    }
    ++group->runs;
    return static_cast<int>(group - found_.groups.begin()) + 1;
  }

  /// First as its file will have it, and then as it was found.
  void confirm(FailureGroup& group) {
    using enum FailureGroup::State;
    progress_.status("shrinking " + describe(group.schedule.back()));
    const auto began = steady_clock::now();
    const Schedule smallest = shrink(group.schedule, group.failure, trials_, began + time_for_shrinking_);
    time_for_shrinking_ -= steady_clock::now() - began;
    Schedule as_written = smallest;
    for (Injection& injection : as_written) injection.at.content.reset();
    for (const auto& [schedule, state] :
         {std::pair{as_written, confirmed}, {smallest, confirmed_by_content}}) {
      auto trial = std::move(trials_.run({&schedule, 1}, false, [](std::size_t) {}).front());
      if (!trial) return;
      if (trial->failure != group.failure) continue;
      group = {group.failure, schedule, std::move(trial->result), state, group.runs};
      return;
    }
    group.state = did_not_come_again;
    ++group.tries;
  }

  static std::string clock_warning(const ScenarioResult& result) {
    return result.clock_note.empty() ? "" : "it ran in real time, since " + result.clock_note;
  }

  void keep_warnings(const ScenarioResult& result) {
    constexpr std::size_t most_warnings = 50;
    std::vector<std::string> warnings = result.warnings;
    warnings.insert(warnings.end(), result.reasons.begin(), result.reasons.end());
    warnings.push_back(clock_warning(result));
    for (const CheckResult& check : result.checks) {
      if (check.status == Status::inconclusive)
        warnings.push_back(fmt::format("`{}` is inconclusive: {}", check.id, check.message));
    }
    exploration_.inconclusive += result.verdict == Verdict::inconclusive ? 1 : 0;
    for (const auto& warning : warnings) {
      if (warning.empty() || !told_.insert(warning).second) continue;
      if (found_.warnings.size() < most_warnings) {
        found_.warnings.push_back(fmt::format("when {}: {}", result.name, warning));
      } else {
        ++more_warnings_;
      }
    }
  }

  const World& world_;
  const SearchLimits& limits_;
  Trials& trials_;
  Progress& progress_;
  steady_clock::time_point end_ = steady_clock::now() + limits_.time;
  Duration time_for_shrinking_ = limits_.time / 2;
  SearchOutcome found_;
  Exploration& exploration_ = found_.exploration;
  Agenda agenda_{static_cast<std::size_t>(limits_.runs)};
  Grid grid_{world_.mocks};
  std::set<std::string> told_;
  std::size_t more_warnings_ = 0;
};

}  // namespace

SearchOutcome search(const Trial& healthy, const SearchLimits& limits, Trials& trials, Progress& progress) {
  return Search(limits, trials, progress).from(healthy);
}

}  // namespace brownout
