#include "harness/search/trial.hpp"

#include <algorithm>
#include <atomic>
#include <future>
#include <set>

#include <fmt/format.h>

#include "harness/run/verdict.hpp"
#include "harness/search/audit/request_kinds.hpp"
#include "harness/search/openings.hpp"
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

bool is_at(const Opening& opening, const FaultAddress& at) {
  if (opening.at.attempt != at.attempt || opening.at.on != at.on) return false;
  return at.content ? opening.at.content == at.content
                    : opening.at.word == at.word && opening.at.chain == at.chain;
}

}  // namespace

Scenario Trials::scenario_for(const Schedule& schedule) {
  Scenario scenario = base_;
  std::vector<std::string> faults;
  for (const Injection& injection : schedule) faults.push_back(describe(injection));
  scenario.name = fmt::to_string(fmt::join(faults, ", and "));
  scenario.plan = planner_.plan_for(schedule);
  return scenario;
}

Trial Trials::trial_of(ScenarioResult result, const Schedule& schedule) const {
  Trial trial{.failure = failure_of(result)};
  const auto reference = result.history.learnt.reference;
  if (result.verdict != Verdict::error && reference) {
    const Run& run = result.history.runs.front();
    trial.end_state = end_state_of(run);
    const Exchange* struck = nullptr;
    for (const Opening& opening : openings_in(run, *base_.world, *reference, invitations_)) {
      const Exchange& exchange = *opening.exchange;
      if (!struck && !schedule.empty()) {
        if (is_at(opening, schedule.back().at)) struck = &exchange;
        continue;
      }
      trial.retried =
          trial.retried || (struck && exchange.detail.chain_for_faults == struck->detail.chain_for_faults);
      if (exchange.fault.empty())
        trial.later.push_back({opening.at, opening.traits,
                               digest(path_pattern(exchange, *reference), exchange.detail.identity.scope)});
    }
  }
  drop_details(result.history);
  if (result.verdict != Verdict::fail && result.verdict != Verdict::error) {
    result.history = {};
    std::erase_if(result.checks,
                  [](const CheckResult& check) { return check.status != Status::inconclusive; });
  }
  trial.result = std::move(result);
  return trial;
}

Trial Trials::run_one(const Schedule& schedule, bool must_fire) {
  Scenario scenario = scenario_for(schedule);
  for (FaultRule& rule : scenario.plan.faults) rule.optional = !must_fire;
  ScenarioRuns runs(lab_, scenario);
  std::vector<Trace> traces;
  traces.push_back(runs.run(0));
  const bool missed = missed_its_aim(scenario.plan, traces.front());
  const bool own_failure = traces.front().own_failure;
  // The search tells of a miss itself.
  for (FaultRule& rule : scenario.plan.faults) rule.optional = true;
  Trial trial = trial_of(verdict_on(scenario, std::move(traces), "", &runs), schedule);
  trial.missed = missed;
  trial.own_failure = own_failure;
  return trial;
}

std::vector<std::optional<Trial>> Trials::run(std::span<const Schedule> schedules, bool must_fire,
                                              const std::function<void(std::size_t)>& meanwhile) {
  for (const Schedule& schedule : schedules) {
    if (schedule.front().calls != 0)
      references_.insert(lab_.references_for(base_.world, scenario_for(schedule).plan_for(0)));
  }
  std::vector<std::optional<Trial>> trials(schedules.size());
  std::atomic<std::size_t> done = 0;
  lab_.side_by_side({.count = schedules.size(),
                     .world_of = [this](std::size_t) -> const auto& { return base_.world; },
                     .work =
                         [&](std::size_t job) {
                           trials[job] = run_one(schedules[job], must_fire);
                           ++done;
                         },
                     .meanwhile = [&] { meanwhile(done); }});
  return trials;
}

}  // namespace brownout
