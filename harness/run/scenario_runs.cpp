#include "harness/run/scenario_runs.hpp"

#include <algorithm>
#include <span>

#include "harness/checks/check.hpp"
#include "harness/lab/variations.hpp"
#include "mocks/faults/fault.hpp"

namespace brownout {
namespace {

std::map<std::string, Duration> shortest_holds(const Run& run) {
  std::map<std::string, Duration> holds;
  for (const Exchange& exchange : run.exchanges) {
    if (exchange.ending != Ending::client_left) continue;
    Duration& shortest = holds.try_emplace(exchange.route, forever).first->second;
    shortest = std::min(shortest, exchange.end - exchange.start);
  }
  return holds;
}

bool fails_on_other_errors(const Run& run) {
  bool met_one = false;
  for (const Exchange& exchange : run.exchanges) {
    if (exchange.status != other_permanent_status || exchange.call == 0) continue;
    if (run.calls.at(exchange.call - 1).outcome == Outcome::success) return false;
    met_one = true;
  }
  return met_one;
}

/// Only a reference tells whether a program that ends well after SIGTERM has done its job, or is to be
/// restarted.
bool needs_reference_first(const Scenario& scenario) {
  const auto crashes = [](const FaultRule& rule) { return rule.fault->symptom() == Symptom::crash; };
  return scenario.reference == ReferenceUse::always ||
         (scenario.may_have_reference() && scenario.world->restarts() &&
          std::ranges::any_of(scenario.plan.faults, crashes));
}

Budget budget_of(const Expectations& expect) {
  const auto is_judged = [&](const Check& check) { return std::ranges::count(expect.skip, check.id) == 0; };
  Budget budget{is_judged(checks::tokens) ? expect.tokens : std::nullopt};
  for (const auto& [name, range] : expect.requests) {
    if (is_judged(checks::requests)) budget.requests[name] = range.most;
  }
  return budget;
}

}  // namespace

bool missed_its_aim(const Plan& plan, const Trace& trace) {
  for (std::size_t i = 0; trace.error.empty() && i < plan.faults.size(); ++i) {
    if (plan.faults[i].is_aimed && !plan.faults[i].optional && !trace.seen.fired[i]) return true;
  }
  return false;
}

Plan ScenarioRuns::plan_for(int index) const {
  Plan plan = scenario_.plan_for(index);
  const auto by_chance = [](const FaultRule& rule) { return rule.triggers.probability.has_value(); };
  if (std::ranges::any_of(plan.faults, by_chance) && scenario_.may_have_reference() &&
      !scenario_.world->is_workflow() && references_->requests_race())
    plan.draws_by_request = references_->reference();
  return plan;
}

Trace ScenarioRuns::run(int index, bool wants_quiet) const {
  // A request that races others is not sent in every run.
  constexpr int most_tries = 10;
  const auto reference = needs_reference_first(scenario_) ? references_->reference() : asked_reference_;
  if (scenario_.reference == ReferenceUse::always && !references_->leftover().empty())
    return {.seen = {.secrets = references_->traces().front().seen.secrets},
            .error = references_->leftover()};
  Plan plan = plan_for(index);
  plan.wants_quiet = wants_quiet;
  plan.budget = budget_of(scenario_.expect);
  plan.keeps_files = !scenario_.checks.empty() && index + 1 == scenario_.repeat;
  // The user's checks have yet to see the files as the run has left them.
  if (scenario_.may_have_reference() && program_of(scenario_.world->subject) && !plan.keeps_files &&
      std::ranges::count(scenario_.expect.skip, checks::heals.id) == 0)
    plan.reruns = Reruns::after_trouble;
  Trace trace = lab_.run(scenario_.world, plan, reference.get());
  // A workflow does the same each time.
  for (int tries = 1; tries < most_tries && missed_its_aim(plan, trace) && !scenario_.world->is_workflow();
       ++tries)
    trace = lab_.run(scenario_.world, plan, reference.get());
  return trace;
}

Trace ScenarioRuns::run_for_stacks(int index, bool has_faults,
                                   std::function<bool(const Run&)> is_wanted) const {
  const auto reference = needs_reference_first(scenario_) ? references_->reference() : nullptr;
  Plan plan = has_faults ? plan_for(index) : scenario_.plan_for(index);
  plan.seeks_stack = std::move(is_wanted);
  if (!has_faults) {
    plan.faults.clear();
    plan.load = {.settle = plan.load.settle};
  }
  return lab_.run(scenario_.world, plan, reference.get());
}

bool ScenarioRuns::answer(const Questions& questions, History& history, NewRuns& added) {
  if (!scenario_.may_run_again()) return false;
  Learnt& learnt = history.learnt;
  const auto is_new = [&](Question question) {
    return questions.kinds.contains(question) && asked_.insert(question).second;
  };
  const auto probe = [&](Plan (*vary)(Plan)) {
    return lab_.run(scenario_.world, vary(plan_for(0)), learnt.reference.get()).seen.run;
  };
  if (is_new(Question::reference) && scenario_.may_have_reference()) {
    learnt.reference = asked_reference_ = references_->reference();
    learnt.reference_is_on_doubt = scenario_.reference == ReferenceUse::on_doubt;
    if (learnt.reference) return true;
  }
  if (questions.kinds.contains(Question::quieter_run) && replace_busiest_run(history, added)) return true;
  if (is_new(Question::derived_numbers)) {
    learnt.reference = references_->with_derived_numbers();
  } else if (is_new(Question::side_by_side)) {
    learnt.side_by_side = overlapping_routes(probe(with_slow_replies));
  } else if (is_new(Question::shortest_hold)) {
    learnt.shortest_hold = shortest_holds(probe(with_lasting_waits));
  } else if (is_new(Question::hedges)) {
    learnt.hedged_routes = hedged_routes(probe(with_late_faults));
  } else if (is_new(Question::not_found)) {
    learnt.tells_not_found_apart = fails_on_other_errors(probe(with_other_permanent_errors));
  } else if (is_new(Question::control)) {
    learnt.control = references_->control();
  } else if (!try_other_replies(questions.reads, learnt)) {
    return questions.kinds.contains(Question::more_runs) && add_runs(history, added);
  }
  return true;
}

bool ScenarioRuns::try_other_replies(const std::set<std::uint64_t>& reads, Learnt& learnt) const {
  constexpr std::size_t most_tried = 32;
  // One that decides settles the verdict.
  if (reads.empty() || !learnt.deciding_reads.empty() || learnt.idle_reads.size() >= most_tried) return false;
  (references_->depends_on(*reads.begin()) ? learnt.deciding_reads : learnt.idle_reads)
      .insert(*reads.begin());
  return true;
}

std::optional<bool> ScenarioRuns::meets(std::size_t fault) const {
  if (!scenario_.may_have_reference()) return std::nullopt;
  const Trace trace = lab_.run(scenario_.world, with_connect_detector(plan_for(0), fault));
  return trace.error.empty() ? std::optional(trace.connect_detected) : std::nullopt;
}

bool ScenarioRuns::add_runs(const History& history, NewRuns& added) const {
  constexpr std::size_t most_runs = 60;
  constexpr std::size_t most_at_once = 12;
  const std::size_t made = history.runs.size();
  for (std::size_t index = made; index < std::min({made * 2, made + most_at_once, most_runs}); ++index)
    added.emplace(index, run(static_cast<int>(index)));
  return !added.empty();
}

bool ScenarioRuns::replace_busiest_run(const History& history, NewRuns& added) {
  constexpr std::size_t spare_tries = 2;
  if (runs_replaced_++ >= history.runs.size() + spare_tries) return false;
  const auto held_up = [](const Run& run) { return std::pair(run.stalled, run.cpu_wait); };
  const auto index = std::ranges::max_element(history.runs, {}, held_up) - history.runs.begin();
  added.emplace(index, run(static_cast<int>(index), true));
  return true;
}

}  // namespace brownout
