#include "harness/search/explore.hpp"

#include <fmt/format.h>

#include "harness/process/interrupt.hpp"
#include "harness/run/healthy.hpp"
#include "harness/run/problem_lines.hpp"
#include "harness/search/finding_files.hpp"
#include "reports/overview.hpp"
#include "reports/problems.hpp"

namespace brownout {
namespace {

Scenario healthy_form_of(const ExploreTarget& target) {
  // On its own first, so that its errors are told as its own.
  const auto own = load_scenario(
      {target.file}, {.command = target.command, .needs_subject = true, .overrides = target.overrides});
  const auto text = fmt::format("name = \"No fault\"\n{}expect.outcome = [\"success\", \"degraded\"]\n",
                                heading_for(std::filesystem::absolute(target.file).lexically_normal()));
  Scenario scenario =
      load_scenario({target.file.string() + " with no fault", text},
                    {.command = target.command, .overrides = target.overrides, .is_for_search = true});
  target.overrides.check_against({&scenario, 1});
  scenario.file = own.file;
  scenario.source_digest = own.source_digest;
  return scenario;
}

struct FindingsMaker {
  const ExploreTarget& target;
  Trials& trials;
  const Reproduce& reproduce;
  const Secrets& secrets;
  Results& results;
  std::vector<Scenario>& scenarios;  ///< those of the results

  /// Gives the number of the finding, or 0 if the failure did not happen again.
  int add(FailureGroup& group) const {
    using enum FailureGroup::State;
    Exploration& exploration = *results.exploration;
    ScenarioResult& result = group.result;
    Finding finding{
        .sentence = fmt::format("When {}: {}.", result.name, troubled_checks(result).front()->seen),
        .runs = group.runs,
        .scenario = static_cast<int>(results.scenarios.size()),
        .failure = group.failure};
    if (group.state == did_not_come_again) {
      ++exploration.unconfirmed;
      exploration.unconfirmed_seen.push_back(finding.sentence);
      return 0;
    }
    Scenario scenario = trials.scenario_for(group.schedule);
    const WrittenFinding written = write_finding(target, group, scenario, secrets);
    finding.file = result.file = scenario.file = written.file;
    result.reproduce = secrets.scrub(reproduce(scenario));
    if (group.state == not_tried_again) finding.sentence += " The search ended before this was tried again.";
    if (group.state == confirmed_by_content)
      result.warnings.emplace_back("its requests come in any order, so this file may fail only in some runs");
    if (written.lacks_credential)
      result.warnings.emplace_back(
          "a credential in the command was left out of this file, so run it with the command after --");
    for (const auto& injection : group.schedule) finding.faults.push_back(describe(injection));
    for (const auto& check : result.checks) {
      if (check.status == Status::fail) finding.checks.push_back(check.id);
    }
    results.scenarios.push_back(std::move(result));
    scenarios.push_back(std::move(scenario));
    exploration.findings.push_back(std::move(finding));
    return static_cast<int>(exploration.findings.size());
  }
};

}  // namespace

Suite explore(const ExploreTarget& target, const SearchLimits& limits, Lab& lab, const Reproduce& reproduce,
              Progress& progress) {
  const auto began = std::chrono::steady_clock::now();
  Scenario scenario = healthy_form_of(target);
  const Healthy healthy =
      run_healthy(scenario, lab, reproduce(scenario), "Exploring starts from a run that works.");
  scenario.expect.outcomes.clear();
  Trials trials(scenario, lab, *healthy.references);
  SearchOutcome outcome = search(trials.trial_of(healthy.result, {}), limits, trials, progress);

  Suite suite{{.seed = scenario.plan.seed,
               .warnings = std::move(outcome.warnings),
               .shard = limits.shard,
               .exploration = std::move(outcome.exploration),
               .scenarios = {healthy.result}}};
  Results& results = suite.results;
  remove_earlier_findings(target);
  std::vector<int> numbers{0};
  std::vector<Scenario> scenarios{scenario};
  for (FailureGroup& group : outcome.groups)
    numbers.push_back(
        FindingsMaker{target, trials, reproduce, healthy.secrets, results, scenarios}.add(group));
  for (auto& cell : results.exploration->grid) cell.finding = numbers[cell.finding];
  if (outcome.error) {
    suite.own_failure = outcome.error->own_failure;
    results.scenarios.push_back(std::move(outcome.error->result));
  }

  if (results.shard) {
    const int choices = (limits.late_commits ? 1 : 0) + (limits.thorough ? 2 : 0);
    results.shard->suite = token(mix(mix(results.seed, limits.depth), mix(scenario.source_digest, choices)));
    // A shard that an error stopped has not finished.
    if (!outcome.error) results.shard->positions.resize(results.scenarios.size());
  }
  results.interrupted = interrupt_asked();
  results.program = program_in(scenarios);
  results.problems = problems_of(results);
  // A budget that had no room to confirm a finding has none for this.
  if (std::ranges::any_of(outcome.groups, [](const FailureGroup& group) {
        return group.state != FailureGroup::State::not_tried_again;
      }))
    find_lines_of_problems(scenarios, lab, progress, results);
  results.wall = std::chrono::steady_clock::now() - began;
  return suite;
}

}  // namespace brownout
