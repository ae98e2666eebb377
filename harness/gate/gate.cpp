#include "harness/gate/gate.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "harness/checks/score.hpp"
#include "reports/overview.hpp"
#include "reports/wording.hpp"

namespace brownout {
namespace {

using Reasons = std::vector<std::string>;

void count_in(Reasons& reasons, const Results& results, std::size_t count, std::string_view what) {
  if (count > 0)
    reasons.push_back(fmt::format("{} of {} {}", count, counted(results.scenarios.size(), "scenario"), what));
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
  count_in(reasons, results, std::ranges::count_if(results.scenarios, failed_critically),
           "failed a critical check");
}

void gate_on_changes(const std::vector<Change>& changes, Reasons& reasons) {
  const auto regressed = std::ranges::count(changes, ChangeKind::regressed, &Change::kind);
  const auto vanished = std::ranges::count(changes, ChangeKind::vanished, &Change::kind);
  if (regressed > 0)
    reasons.push_back(
        fmt::format("{} failed that did not fail in the baseline", counted(regressed, "check")));
  if (vanished > 0)
    reasons.push_back(fmt::format("{} of the baseline vanished", counted(vanished, "scenario")));
}

}  // namespace

void apply_gate(Results& results, const GateOptions& options) {
  Reasons reasons;
  if (results.interrupted) reasons.emplace_back("the run was interrupted before its end");
  count_in(reasons, results, count_of(results, Verdict::error), "could not run");
  if (options.thresholds.empty() && !options.baseline)
    count_in(reasons, results, count_of(results, Verdict::fail), "failed");
  count_in(reasons, results, count_of(results, Verdict::inconclusive), "showed nothing (inconclusive)");
  if (!options.thresholds.empty()) gate_on_scores(results, options.thresholds, reasons);
  results.changes.reset();
  if (options.baseline)
    gate_on_changes(results.changes.emplace(changes_since(*options.baseline, results)), reasons);
  results.gate = {reasons.empty(), std::move(reasons)};
}

std::string baseline_obstacle(const Results& results) {
  if (results.interrupted) return "the run was interrupted";
  for (const auto& scenario : results.scenarios) {
    const auto unfinished = [](const CheckResult& check) { return check.failure().hides_rest; };
    if (scenario.verdict == Verdict::error || scenario.verdict == Verdict::inconclusive) {
      return fmt::format(R"(the verdict of "{}" is {})", scenario.name, name_of(scenario.verdict));
    }
    if (const auto check = std::ranges::find_if(scenario.checks, unfinished); check != scenario.checks.end())
      return fmt::format(R"("{}" failed `{}`, so the rest of it was not seen)", scenario.name, check->id);
  }
  return "";
}

}  // namespace brownout
