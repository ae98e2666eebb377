#include "harness/explore/trial.hpp"

#include <algorithm>
#include <atomic>
#include <future>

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
  return end_state;
}

}  // namespace

Trial trial_of(const ScenarioResult& result, const MockSpec& mocks, const Schedule& schedule) {
  const Run& run = result.history.runs.front();
  Trial trial{.failure = failure_of(result),
              .seen = result.verdict == Verdict::fail ? troubled_checks(result).front()->seen : "",
              .end_state = end_state_of(run),
              .inconclusive = result.verdict == Verdict::inconclusive && result.reasons.empty(),
              .fired = schedule.empty()};
  std::vector<int> chains_on_route(mocks.routes.size());
  std::map<int, Injection> places;
  int faulted_chain = 0;
  for (const auto& exchange : run.exchanges) {
    const std::size_t route =
        std::ranges::find(mocks.routes, exchange.route, &RouteSpec::name) - mocks.routes.begin();
    if (route == mocks.routes.size()) continue;
    const int chain = exchange.detail.chain_for_faults;
    Injection& place = places.try_emplace(chain, Injection{route, 0, 0}).first->second;
    if (++place.attempt == 1) place.chain = ++chains_on_route[route];
    if (trial.fired) {
      trial.retried = trial.retried || chain == faulted_chain;
      if (exchange.fault.empty())
        trial.later.push_back({place, traits_of(exchange, result.history.routes[route])});
    } else if (const Injection& last = schedule.back();
               last.route == route && last.chain == place.chain && last.attempt == place.attempt) {
      trial.fired = true;
      faulted_chain = chain;
    }
  }
  return trial;
}

Trial Trials::run_one(Scenario& scenario, const Schedule& schedule) const {
  scenario.mocks.faults.clear();
  for (const auto& injection : schedule) scenario.mocks.faults.push_back(rules_.at(injection));
  std::vector<RunRecord> records;
  records.push_back(run_once(scenario, clock_, seed_, 0, references_.reference().get()));
  if (records.front().own_failure) throw std::runtime_error(records.front().error);
  FurtherRuns further(scenario, clock_, seed_, references_);
  const ScenarioResult result = verdict_on(scenario, std::move(records), seed_, "", {&further});
  if (result.verdict == Verdict::error) throw BadInput(result.reasons.front());
  return trial_of(result, scenario.mocks, schedule);
}

std::vector<Trial> Trials::run(std::span<const Schedule> schedules,
                               const std::function<bool(std::size_t)>& go_on) {
  const MockSpec& mocks = scenarios_.front().mocks;
  for (const auto& schedule : schedules) {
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
        trials[i] = run_one(scenario, schedules[i]);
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
