#include "harness/gate/confirm.hpp"

#include <algorithm>

#include "reports/problems.hpp"

namespace brownout {
namespace {

class OnlyStatus final : public Progress {
 public:
  explicit OnlyStatus(Progress& shown) : shown_(shown) {}
  void status(const std::string& text) override { shown_.status("confirming new failures: " + text); }

 private:
  Progress& shown_;
};

void note_returns(const ScenarioResult& again, ScenarioResult& first) {
  for (CheckResult& check : first.checks) {
    const auto same = std::ranges::find(again.checks, check.id, &CheckResult::id);
    // It could not run this time, which shows neither.
    if (same == again.checks.end()) continue;
    for (RouteFailure& failure : check.failures) {
      if (failure.state == FailureState::fresh)
        failure.came_back = std::ranges::count(same->failures, failure.route, &RouteFailure::route) > 0;
    }
  }
}

}  // namespace

void confirm_new_failures(std::span<const Scenario> scenarios, Lab& lab, Progress& progress,
                          Results& results) {
  if (results.interrupted) return;
  std::vector<Scenario> repeated;
  std::vector<ScenarioResult*> firsts;
  for (std::size_t i = 0; i < scenarios.size(); ++i) {
    ScenarioResult& first = results.scenarios[i];
    if (scenario_state(first) != FailureState::fresh) continue;
    if (scenarios[i].world->has_external_server()) {
      first.warnings.emplace_back(
          "it was not run again to confirm its new failure, since a real server is behind it");
      continue;
    }
    repeated.push_back(scenarios[i]);
    firsts.push_back(&first);
  }
  if (repeated.empty()) return;
  OnlyStatus quiet(progress);
  const Results again = run_suite(repeated, lab, [](const Scenario&) { return ""; }, quiet).results;
  if (again.interrupted) return;
  for (std::size_t i = 0; i < firsts.size(); ++i) note_returns(again.scenarios[i], *firsts[i]);
  results.problems = problems_of(results);
}

}  // namespace brownout
