#include "harness/explore/trial.hpp"

#include <algorithm>
#include <atomic>
#include <future>
#include <set>

#include <fmt/format.h>

#include "harness/process/interrupt.hpp"
#include "harness/run/verdict.hpp"
#include "harness/scenario/load.hpp"
#include "reports/overview.hpp"

namespace brownout {
namespace {

std::string failure_of(const ScenarioResult& result) {
  std::string failure;
  for (const auto& check : result.checks) {
    if (check.status != Status::fail) continue;
    const auto evidence = evidence_for(check, result);
    failure += fmt::format("{}:{} ", check.id, evidence.empty() ? "" : evidence.front()->route);
  }
  return failure;
}

std::uint64_t end_state_of(const Run& run) {
  std::map<int, std::uint64_t> chains;
  for (const auto& exchange : run.exchanges)
    chains[exchange.chain] = mix(digest(exchange.route), exchange.failed ? 0 : 1);
  std::uint64_t end_state = 0;
  for (const auto& [number, state] : chains) end_state = mix(end_state, state);
  for (const auto& effect : run.effects)
    end_state = mix(end_state + digest(effect.route), effect.undone_by == 0 ? 0 : 1);
  for (const auto& call : run.calls) end_state = mix(end_state, static_cast<std::uint64_t>(call.outcome));
  // A program that was started again goes on by other code, however alike its requests are.
  return mix(end_state, std::ranges::count(run.exchanges, Symptom::crash, &Exchange::symptom));
}

/// For each exchange. Retries and their faults are left out, as they are in the end state.
std::vector<std::uint64_t> futures_in(const Run& run) {
  std::vector<std::uint64_t> futures(run.exchanges.size());
  std::uint64_t future = 0;
  for (const auto& call : run.calls) future = mix(future, static_cast<std::uint64_t>(call.outcome));
  std::set<int> ended_chains;
  for (std::size_t i = futures.size(); i-- > 0;) {
    const Exchange& exchange = run.exchanges[i];
    if (ended_chains.insert(exchange.chain).second)
      future = mix(future + digest(exchange.route), exchange.failed ? 0 : 1);
    futures[i] = mix(future, digest(exchange.route, exchange.status));
  }
  return futures;
}

/// Counts requests as a fault does that names a route and perhaps a word.
class FaultPlaces {
 public:
  void count(std::size_t route, const Exchange& exchange) {
    count(route, "", exchange);
    if (!exchange.detail.sent) return;
    for (const auto& word : exchange.detail.sent->keywords) count(route, word, exchange);
  }

  /// Null unless that exchange, which was counted last, holds the word.
  const Injection* of(const Exchange& exchange, const std::string& word) const {
    const auto found = places_.find({exchange.detail.chain_for_faults, word});
    const bool holds_it = word.empty() || (exchange.detail.sent &&
                                           std::ranges::count(exchange.detail.sent->keywords, word) > 0);
    return holds_it ? &found->second : nullptr;
  }

 private:
  void count(std::size_t route, const std::string& word, const Exchange& exchange) {
    Injection& place =
        places_.try_emplace({exchange.detail.chain_for_faults, word}, Injection{route, 0, 0, 0, false, word})
            .first->second;
    if (++place.attempt == 1) place.chain = ++chains_[{route, word}];
  }

  std::map<std::pair<int, std::string>, Injection> places_;
  std::map<std::pair<std::size_t, std::string>, int> chains_;
};

/// A service may rightly refuse to start without its database.
bool is_part_of_start(const Exchange& exchange, const Run& run) {
  return exchange.is_bytes() && !run.calls.empty() && exchange.start < run.calls.front().start;
}

}  // namespace

Trial trial_of(const ScenarioResult& result, const Scenario& scenario, const Schedule& schedule) {
  const MockSpec& mocks = scenario.mocks;
  const Run& run = result.history.runs.front();
  Trial trial{.failure = failure_of(result),
              .seen = result.verdict == Verdict::fail ? troubled_checks(result).front()->seen : "",
              .end_state = end_state_of(run),
              .inconclusive = result.verdict == Verdict::inconclusive && result.reasons.empty(),
              .fired = schedule.empty()};
  const auto futures = futures_in(run);
  FaultPlaces places;
  const Exchange* struck = nullptr;
  for (const auto& exchange : run.exchanges) {
    const std::size_t route =
        std::ranges::find(mocks.routes, exchange.route, &RouteSpec::name) - mocks.routes.begin();
    if (route == mocks.routes.size()) continue;
    places.count(route, exchange);
    if (trial.fired) {
      if (struck && exchange.detail.chain_for_faults == struck->detail.chain_for_faults) ++trial.retries;
      if (!exchange.fault.empty() || is_part_of_start(exchange, run)) continue;
      Injection place = *places.of(exchange, exchange.detail.sent ? exchange.detail.sent->keyword : "");
      place.traits = traits_of(exchange, result.history.routes[route], scenario.restarts());
      trial.state += mix(mix(place.route, place.chain), mix(place.attempt, exchange.detail.items.size()));
      trial.later.push_back({std::move(place), futures[&exchange - run.exchanges.data()]});
    } else if (const Injection& last = schedule.back(); last.route == route) {
      const Injection* place = places.of(exchange, last.sent);
      trial.fired = place && last.chain == place->chain && last.attempt == place->attempt;
      struck = &exchange;
    }
  }
  // A client cannot see whether a write that failed was carried out, but the checks can.
  const auto commit = struck && schedule.back().traits.writes ? mocks.faults.back().commit : std::nullopt;
  trial.state = mix(trial.state + trial.end_state, commit.value_or(forever).count());
  return trial;
}

ReferenceRuns& Trials::references_for(const Schedule& schedule) {
  const int calls = calls_for(schedule);
  if (calls == 0) return references_;
  Scenario longer = base_;
  longer.load.calls = calls;
  return references_by_calls_.try_emplace(calls, std::move(longer), clock_, seed_).first->second;
}

Trial Trials::run_one(Scenario& scenario, const Schedule& schedule, ReferenceRuns& references) const {
  scenario.load.calls = calls_for(schedule) == 0 ? base_.load.calls : calls_for(schedule);
  scenario.mocks.faults.clear();
  for (const auto& injection : schedule) scenario.mocks.faults.push_back(rules_.at(injection));
  std::vector<RunRecord> records;
  records.push_back(run_once(scenario, clock_, seed_, 0, references.reference().get()));
  if (records.front().own_failure) throw std::runtime_error(records.front().error);
  FurtherRuns further(scenario, clock_, seed_, references);
  const ScenarioResult result = verdict_on(scenario, std::move(records), seed_, "", {&further});
  if (result.verdict == Verdict::error) throw BadInput(result.reasons.front());
  return trial_of(result, scenario, schedule);
}

std::vector<Trial> Trials::run(std::span<const Schedule> schedules,
                               const std::function<bool(std::size_t)>& go_on) {
  const MockSpec& mocks = base_.mocks;
  std::vector<ReferenceRuns*> references;
  for (const auto& schedule : schedules) {
    references.push_back(&references_for(schedule));
    for (const auto& injection : schedule) {
      // Through the same text that a finding is written as, so that the two cannot differ.
      if (!rules_.contains(injection))
        rules_.emplace(injection, load_faults({"explore", fault_text(injection, mocks)}, mocks).front());
    }
  }
  std::vector<std::optional<Trial>> trials(schedules.size());
  std::atomic<std::size_t> next = go_on(0) ? 0 : schedules.size();
  std::atomic<std::size_t> done = 0;
  const auto work = [&](Scenario& scenario) {
    try {
      for (std::size_t i = next++; i < schedules.size(); i = next++, ++done)
        trials[i] = run_one(scenario, schedules[i], *references[i]);
    } catch (const Interrupted&) {
      next = schedules.size();
    } catch (...) {
      next = schedules.size();
      throw;
    }
  };
  std::vector<std::future<void>> workers;
  for (auto& scenario : std::span(scenarios_).first(std::min(scenarios_.size(), schedules.size()))) {
    workers.push_back(std::async(std::launch::async, work, std::ref(scenario)));
  }
  for (auto& worker : workers) {
    while (worker.wait_for(std::chrono::milliseconds{50}) != std::future_status::ready) {
      if (!go_on(done)) next = schedules.size();
    }
    worker.get();
  }
  std::vector<Trial> finished;
  for (std::size_t i = 0; i < trials.size() && trials[i]; ++i) finished.push_back(std::move(*trials[i]));
  return finished;
}

}  // namespace brownout
