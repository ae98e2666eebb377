#include "harness/gate/gate.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "core/base/strings.hpp"
#include "harness/checks/score.hpp"
#include "harness/gate/accepted.hpp"
#include "harness/gate/baseline.hpp"
#include "reports/overview.hpp"
#include "reports/problems.hpp"

namespace brownout {
namespace {

using Reasons = std::vector<std::string>;

void count_in(Reasons& reasons, const Results& results, std::size_t count, std::string_view what) {
  if (count > 0)
    reasons.push_back(fmt::format("{} of {} {}", count, counted(results.scenarios.size(), "scenario"), what));
}

/// Only a person's own word lets one through: a baseline does not.
bool has_critical_failure(const ScenarioResult& scenario) {
  return std::ranges::any_of(scenario.checks, [](const CheckResult& check) {
    return check.critical && check.status == Status::fail && !check.is_accepted();
  });
}

/// A failure has the last word in a verdict, but a gate may let that through.
bool leaves_doubt(const ScenarioResult& scenario) {
  return scenario.verdict == Verdict::inconclusive ||
         (scenario.verdict == Verdict::fail &&
          (!scenario.reasons.empty() ||
           std::ranges::count(scenario.checks, Status::inconclusive, &CheckResult::status) > 0));
}

void gate_on_verdicts(const Results& results, const GateOptions& options, Reasons& reasons) {
  const auto fails_gate = [&](const ScenarioResult& scenario) {
    const auto is_let_through = [&](const CheckResult& check) { return !options.counts(check); };
    const auto let_through = std::ranges::count_if(scenario.checks, is_let_through);
    return options.thresholds.empty() && !options.knows_failures() && scenario.verdict == Verdict::fail &&
           (let_through == 0 ||
            let_through < std::ranges::count(scenario.checks, Status::fail, &CheckResult::status));
  };
  count_in(reasons, results, count_of(results, Verdict::error), "could not run");
  count_in(reasons, results, std::ranges::count_if(results.scenarios, fails_gate),
           options.only_defects ? "showed a defect" : "failed");
  count_in(reasons, results,
           std::ranges::count_if(
               results.scenarios,
               [&](const auto& scenario) { return leaves_doubt(scenario) && !fails_gate(scenario); }),
           "showed nothing (inconclusive)");
}

void gate_on_scores(const Results& results, const std::vector<Threshold>& thresholds, Reasons& reasons) {
  // A shard that happens to be empty has nothing to answer for.
  if (results.shard && results.scenarios.empty()) return;
  for (const auto& [dimension, least] : thresholds) {
    const auto score =
        dimension ? results.score.dimensions.at(static_cast<std::size_t>(*dimension)) : results.score.overall;
    const auto name = dimension ? name_of(*dimension) : "overall";
    if (!score) reasons.push_back(fmt::format("{} was not judged, and must be at least {}", name, least));
    if (score && *score < least)
      reasons.push_back(fmt::format("{} is {}, and must be at least {}", name, *score, least));
  }
  count_in(reasons, results, std::ranges::count_if(results.scenarios, has_critical_failure),
           "failed a critical check");
}

void gate_on_new_failures(const Results& results, const GateOptions& options, Reasons& reasons) {
  std::size_t fresh = 0;
  for (const auto& scenario : results.scenarios) {
    const auto own = std::ranges::count_if(scenario.checks, [&](const CheckResult& check) {
      return state_of(check) == FailureState::fresh && options.counts(check);
    });
    // Damaged results may have a verdict that no check accounts for.
    const bool unexplained = scenario.verdict == Verdict::fail &&
                             std::ranges::count(scenario.checks, Status::fail, &CheckResult::status) == 0;
    fresh += unexplained ? 1 : own;
  }
  const auto* unless = !options.accepted  ? "did not fail in the baseline"
                       : options.baseline ? "neither the baseline nor the accepted list covers"
                                          : "the accepted list does not cover";
  if (fresh > 0) reasons.push_back(fmt::format("{} failed that {}", counted(fresh, "check"), unless));
  const auto vanished =
      results.changes ? std::ranges::count(*results.changes, ChangeKind::vanished, &Change::kind) : 0;
  if (vanished > 0)
    reasons.push_back(fmt::format("{} of the baseline vanished", counted(vanished, "scenario")));
}

void gate_on_search(const Exploration& search, const GateOptions& options, Gate& gate) {
  gate.partial = !search.stopped_by.empty() || search.missed > 0;
  const auto stopped = search.stopped_by.empty()
                           ? fmt::format("{} missed their request", counted(search.missed, "run"))
                           : fmt::format("{} stopped the search with {} not tried", search.stopped_by,
                                         counted(search.left, "known run"));
  if (search.stopped_by_default) {
    gate.reasons.push_back(
        fmt::format("the search is inconclusive: the default {}. Raise it, lower --depth, or set it as a "
                    "budget of your own",
                    stopped));
  } else if (gate.partial && options.complete) {
    gate.reasons.push_back(fmt::format("the search is partial, and --complete is set: {}", stopped));
  }
  if (search.unconfirmed > 0)
    gate.reasons.push_back(fmt::format("the search is inconclusive: {} did not happen again",
                                       counted(search.unconfirmed, "failure")));
  if (search.inconclusive > 0)
    gate.reasons.push_back(fmt::format("the search is inconclusive: in {} a check could not tell",
                                       counted(search.inconclusive, "run")));
}

void mark_failures(Results& results, const GateOptions& options) {
  const auto each_failure = [&](auto visit) {
    for (auto& scenario : results.scenarios) {
      for (auto& check : scenario.checks) std::ranges::for_each(check.failures, visit);
    }
  };
  // Stored results have the marks of the gate that they met then.
  for (auto& scenario : results.scenarios) {
    for (auto& check : scenario.checks) check.fixed = false;
  }
  each_failure([&](RouteFailure& failure) {
    failure.state = options.knows_failures() ? std::optional(FailureState::fresh) : std::nullopt;
    failure.accepted.reset();
  });
  results.changes.reset();
  if (options.accepted) mark_accepted(*options.accepted, options.today, results);
  if (options.baseline) {
    const Pairing pairing = pair_scenarios(*options.baseline, results);
    mark_known(*options.baseline, pairing, results);
    results.changes = changes_since(pairing, results);
  }
  each_failure([](RouteFailure& failure) {
    if (failure.state != FailureState::fresh) failure.came_back.reset();
  });
}

std::string why_failures_pass(const GateOptions& options) {
  if (options.only_defects && options.thresholds.empty())
    return options.knows_failures() ? "every defect is known, and --fail-on lets problems of policy through"
                                    : "no problem is a defect, and --fail-on lets those of policy through";
  if (!options.knows_failures()) return "the scores reach --min-score, and no critical check failed";
  if (!options.accepted) return "every failure is known from the baseline";
  return options.baseline ? "every failure is known from the baseline or the accepted list"
                          : "every failure is known from the accepted list";
}

void warn_of_unseen(const ScenarioResult& scenario, Reasons& warnings) {
  const auto warn = [&](std::string_view text) {
    warnings.push_back(fmt::format(R"("{}": {})", scenario.name, text));
  };
  std::ranges::for_each(scenario.caveats, warn);
  if (judged_nothing(scenario)) warn(nothing_was_judged);
}

}  // namespace

void apply_gate(Results& results, const GateOptions& options) {
  Gate& gate = results.gate = {.warnings = results.warnings};
  mark_failures(results, options);
  score(results);
  if (results.interrupted) gate.reasons.emplace_back("the run was interrupted before its end");
  const std::size_t before_verdicts = gate.reasons.size();
  gate_on_verdicts(results, options, gate.reasons);
  const std::size_t verdicts = gate.reasons.size() - before_verdicts;
  if (!options.thresholds.empty()) gate_on_scores(results, options.thresholds, gate.reasons);
  if (options.knows_failures()) gate_on_new_failures(results, options, gate.reasons);
  if (options.token_growth && options.baseline) {
    if (auto reason =
            token_growth_beyond(*options.token_growth, pair_scenarios(*options.baseline, results), results))
      gate.reasons.push_back(std::move(*reason));
  }
  if (results.exploration) gate_on_search(*results.exploration, options, gate);
  // A shard may happen to be empty.
  if (results.scenarios.empty() && !results.shard && !results.interrupted)
    gate.reasons.emplace_back("there is no scenario in these results");
  gate.passed = gate.reasons.empty();
  gate.has_other_reasons = gate.reasons.size() > verdicts;
  if (gate.passed && count_of(results, Verdict::fail) > 0) gate.let_through = why_failures_pass(options);
  for (const auto& scenario : results.scenarios) warn_of_unseen(scenario, gate.warnings);
  results.problems = problems_of(results);
}

}  // namespace brownout
