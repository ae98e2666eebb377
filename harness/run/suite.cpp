#include "harness/run/suite.hpp"

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <thread>

#include <fmt/format.h>

#include "harness/checks/score.hpp"
#include "harness/process/interrupt.hpp"
#include "harness/run/verdict.hpp"
#include "mocks/faults/fault.hpp"

namespace brownout {
namespace {

using namespace std::chrono_literals;

/// A suite may be large, and what only judging needs would stay to its end.
void drop_unstored(History& history) {
  history.learnt = {};
  for (Run& run : history.runs) {
    for (auto& exchange : run.exchanges) exchange.detail = {};
    for (auto& call : run.calls) call.printed = {};
  }
}

/// Only a reference tells whether a program that ends well after SIGTERM has done its job, or is to be
/// restarted.
bool needs_reference_first(const Scenario& scenario) {
  const auto crashes = [](const FaultRule& rule) { return rule.fault->symptom() == Symptom::crash; };
  return scenario.reference == ReferenceUse::always || (scenario.may_run_again() && scenario.restarts() &&
                                                        std::ranges::any_of(scenario.mocks.faults, crashes));
}

/// Nothing unless its requests race each other for faults that come by chance.
std::optional<Scenario> with_steady_draws(const Scenario& scenario, ReferenceRuns& references) {
  const auto by_chance = [](const FaultRule& rule) { return rule.triggers.probability.has_value(); };
  if (std::ranges::none_of(scenario.mocks.faults, by_chance) || !scenario.may_run_again() ||
      std::holds_alternative<WorkflowSpec>(scenario.subject))
    return std::nullopt;
  auto reference = references.if_requests_race();
  if (!reference) return std::nullopt;
  Scenario steady = scenario;
  steady.draws_by_request = std::move(reference);
  return steady;
}

/// Hands out runs in order, to as many threads as ask.
class Pool {
 public:
  Pool(std::span<const Scenario> scenarios, const RunOptions& options)
      : scenarios_(scenarios), options_(options), entries_(scenarios.size()) {}

  void work() {
    std::unique_lock lock(mutex_);
    try {
      while (take_turn(lock)) run_next(lock);
    } catch (const Interrupted&) {
      stopped_ = true;
    } catch (...) {
      failure_ = std::current_exception();
      stopped_ = true;
    }
    changed_.notify_all();
  }

  /// Tells of results as they come, until there will be no more.
  void watch(Progress& progress) {
    std::unique_lock lock(mutex_);
    while (told_ < entries_.size() && !stopped_) {
      if (!entries_[told_].result) {
        const auto text =
            fmt::format("{} of {} done; running {}", judged_, entries_.size(), scenarios_[told_].name);
        unlocked(lock, [&] { progress.status(text); });
        changed_.wait_for(lock, 100ms, [&] { return stopped_ || entries_[told_].result; });
      } else {
        unlocked(lock, [&] { progress.judged(*entries_[told_].result); });
        ++told_;
      }
    }
  }

  Suite collect(Progress& progress) {
    if (failure_) std::rethrow_exception(failure_);
    Suite suite{.results = {.interrupted = stopped_}, .own_failure = own_failure_};
    for (std::size_t i = 0; i < entries_.size(); ++i) {
      if (!entries_[i].result) continue;
      if (i >= told_) progress.judged(*entries_[i].result);
      suite.results.scenarios.push_back(std::move(*entries_[i].result));
    }
    return suite;
  }

 private:
  struct Entry {
    std::vector<RunRecord> records;
    int done = 0;
    std::string no_warp;  ///< why, once a run has found out
    std::string error;    ///< once a run could not start, the others are not tried
    std::shared_ptr<ReferenceRuns> references;
    std::optional<ScenarioResult> result;
  };

  template <class Work>
  static void unlocked(std::unique_lock<std::mutex>& lock, Work work) {
    lock.unlock();
    const auto relock = [](std::unique_lock<std::mutex>* held) { held->lock(); };
    const std::unique_ptr<std::unique_lock<std::mutex>, decltype(relock)> guard(&lock);
    work();
  }

  bool take_turn(std::unique_lock<std::mutex>& lock) {
    const auto over = [&] { return stopped_ || next_scenario_ == scenarios_.size(); };
    changed_.wait(lock, [&] {
      return over() || active_ == 0 || (!alone_ && !scenarios_[next_scenario_].runs_alone());
    });
    return !over();
  }

  void run_next(std::unique_lock<std::mutex>& lock) {
    const Scenario& scenario = scenarios_[next_scenario_];
    Entry& entry = entries_[next_scenario_];
    const int index = next_run_++;
    if (next_run_ == scenario.repeat) {
      next_run_ = 0;
      ++next_scenario_;
    }
    ++active_;
    alone_ = scenario.runs_alone();
    const auto seed = options_.seed.value_or(scenario.seed);
    const auto clock = entry.no_warp.empty() ? options_.clock.value_or(scenario.clock) : ClockKind::real;
    RunRecord record{.error = entry.error};
    if (!entry.references)
      entry.references =
          options_.references ? options_.references : std::make_shared<ReferenceRuns>(scenario, clock, seed);
    if (record.error.empty()) {
      unlocked(lock, [&] {
        const auto reference = needs_reference_first(scenario) ? entry.references->reference() : nullptr;
        const auto steady = with_steady_draws(scenario, *entry.references);
        record = run_once(steady ? *steady : scenario, clock, seed, index, reference.get());
      });
    }
    if (!record.clock_note.empty()) entry.no_warp = record.clock_note;
    if (!record.error.empty()) entry.error = record.error;
    own_failure_ = own_failure_ || record.own_failure;
    entry.records.resize(scenario.repeat);
    entry.records[index] = std::move(record);
    if (++entry.done == scenario.repeat) {
      ScenarioResult result;
      unlocked(lock, [&] { result = judged(scenario, entry, seed); });
      entry.result = std::move(result);
      ++judged_;
    }
    --active_;
    changed_.notify_all();
  }

  ScenarioResult judged(const Scenario& scenario, Entry& entry, std::uint64_t seed) const {
    const auto references = std::exchange(entry.references, nullptr);
    const auto steady = entry.error.empty() ? with_steady_draws(scenario, *references) : std::nullopt;
    FurtherRuns further(steady ? *steady : scenario,
                        entry.no_warp.empty() ? options_.clock.value_or(scenario.clock) : ClockKind::real,
                        seed, *references);
    ScenarioResult result = verdict_on(scenario, std::move(entry.records), seed,
                                       options_.reproduce ? options_.reproduce(scenario, seed) : "",
                                       {&further, options_.wants_more_runs});
    drop_unstored(result.history);
    return result;
  }

  std::span<const Scenario> scenarios_;
  const RunOptions& options_;
  std::vector<Entry> entries_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::size_t next_scenario_ = 0;
  int next_run_ = 0;
  int active_ = 0;
  std::size_t judged_ = 0;
  std::size_t told_ = 0;
  bool alone_ = false;
  bool stopped_ = false;
  bool own_failure_ = false;
  std::exception_ptr failure_;
};

}  // namespace

Suite run_suite(std::span<const Scenario> scenarios, const RunOptions& options, Progress& progress) {
  const auto began = std::chrono::steady_clock::now();
  std::int64_t runs = 0;
  for (const auto& scenario : scenarios) runs += scenario.repeat;
  Pool pool(scenarios, options);
  {
    std::vector<std::jthread> workers;
    while (std::ssize(workers) < std::min<std::int64_t>(options.jobs, runs))
      workers.emplace_back([&] { pool.work(); });
    pool.watch(progress);
  }
  Suite suite = pool.collect(progress);
  suite.results.seed = options.seed.value_or(scenarios.empty() ? 0 : scenarios.front().seed);
  suite.results.wall = std::chrono::steady_clock::now() - began;
  score(suite.results);
  return suite;
}

}  // namespace brownout
