#include "harness/checks/score.hpp"

#include <gmock/gmock.h>

#include "harness/gate/gate.hpp"
#include "tests/harness/checks/play.hpp"

namespace brownout {
namespace {

ScenarioResult ignores_hint() {
  return play("fault = { kind = 'status', retry_after = '2s', first = 1 }", {get, 200ms, get});
}
ScenarioResult leaves_orphan() {
  return play(std::string(travel) + "expect.outcome = 'failure'", {Send{"shop POST /b", keyed("a")}, fails});
}

TEST(Score, IsTheShareOfJudgedChecks) {
  EXPECT_EQ(ignores_hint().score, (Score{75, {100, std::nullopt, 50}}));
  EXPECT_EQ(play("", {get, fails}).score, (Score{0, {0, std::nullopt, std::nullopt}}));
  EXPECT_EQ(leaves_orphan().score, (Score{49, {100, 0, std::nullopt}}));
  EXPECT_EQ(play("", {succeeds}).score, Score{});
}

bool gate_holds(std::vector<ScenarioResult> scenarios, const GateOptions& options) {
  Results results{.scenarios = std::move(scenarios)};
  score(results);
  apply_gate(results, options);
  return results.gate.passed;
}

TEST(Gate, OnScoresNeedsEachThresholdAndNoCriticalFailure) {
  const std::vector suite{ignores_hint(), play("", {get})};
  EXPECT_FALSE(gate_holds(suite, {}));
  EXPECT_TRUE(gate_holds(suite, {{{.least = 87}, {Dimension::timing, 50}}}));
  EXPECT_FALSE(gate_holds(suite, {{{.least = 88}}}));
  EXPECT_FALSE(gate_holds(suite, {{{Dimension::rollback, 0}}}));
  EXPECT_FALSE(gate_holds({leaves_orphan()}, {{{.least = 0}}}));
  EXPECT_FALSE(gate_holds({play("", {get}), play("", {succeeds})}, {{{.least = 0}}}));
}

TEST(Gate, OnABaselineAllowsOnlyTheFailuresThatItHad) {
  const GateOptions known{.baseline = Results{.scenarios = {ignores_hint()}}};
  EXPECT_TRUE(gate_holds({ignores_hint()}, known));
  EXPECT_FALSE(gate_holds({leaves_orphan()}, known));
  EXPECT_FALSE(gate_holds({ignores_hint(), ignores_hint()}, known));
}

}  // namespace
}  // namespace brownout
