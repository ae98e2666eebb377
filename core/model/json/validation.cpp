#include "core/model/json/validation.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "core/model/json/results_json.hpp"

namespace brownout {
namespace {

void require_scores_in_range(const Score& score, std::string_view place) {
  const auto too_high = [](std::optional<int> points) { return points > 100; };
  if (too_high(score.overall) || std::ranges::any_of(score.dimensions, too_high))
    throw BadResults{fmt::format("damaged at {}: expected scores from 0 to 100", place)};
}

void require_within(int number, int least, std::integral auto most, std::string_view place,
                    std::string_view key) {
  if (number >= least && std::cmp_less_equal(number, most)) return;
  const auto expected = std::cmp_equal(least, most)     ? std::to_string(least)
                        : std::cmp_greater(least, most) ? "a list that it could point into"
                                                        : fmt::format("a number from {} to {}", least, most);
  throw BadResults{fmt::format("damaged at {}.{}: expected {}", place, key, expected)};
}

/// Calls `visit(item, place)`.
void each_in(const auto& list, std::string_view place, std::string_view key, const auto& visit) {
  for (std::size_t index = 0; index < list.size(); ++index)
    visit(list[index], fmt::format("{}{}{}[{}]", place, place.empty() ? "" : ".", key, index));
}

void require_consistent_run(const Run& run, const std::string& run_place) {
  const std::size_t exchanges = run.exchanges.size();
  std::vector<bool> has_attempts(exchanges + 1);
  int id = 0;
  each_in(run.exchanges, run_place, "exchanges", [&](const Exchange& exchange, const std::string& place) {
    ++id;
    require_within(exchange.id, id, id, place, "id");
    require_within(exchange.chain, 1, exchanges, place, "chain");
    require_within(exchange.replaces, 0, exchanges, place, "replaces");
    require_within(exchange.call, 0, run.calls.size(), place, "call");
    require_within(exchange.effect, 0, run.effects.size(), place, "effect");
    require_within(exchange.undoes, 0, run.effects.size(), place, "undoes");
    has_attempts[exchange.chain] = true;
  });
  if (!std::is_sorted(has_attempts.begin() + 1, has_attempts.end(), std::greater{}))
    throw BadResults{
        fmt::format("damaged at {}.exchanges: expected no gap in the numbers of chains", run_place)};
  each_in(run.effects, run_place, "effects", [&](const Effect& effect, const std::string& place) {
    require_within(effect.exchange, 1, exchanges, place, "exchange");
    require_within(effect.undone_by, 0, exchanges, place, "undone_by");
  });
}

void require_consistent_scenario(const ScenarioResult& scenario, const std::string& scenario_place) {
  static const Run no_run;
  const std::vector<Run>& runs = scenario.history.runs;
  const auto run_of = [&](int number, int least, const std::string& place) -> const Run& {
    require_within(number, least, runs.size(), place, "run");
    return number == 0 ? no_run : runs[number - 1];
  };
  require_scores_in_range(scenario.score, scenario_place + ".score");
  each_in(runs, scenario_place, "runs", require_consistent_run);
  each_in(scenario.checks, scenario_place, "checks", [&](const CheckResult& check, const std::string& place) {
    const Run& run = run_of(check.run, 0, place);
    require_within(check.call, 0, run.calls.size(), place, "call");
    for (const int id : check.exchanges) require_within(id, 1, run.exchanges.size(), place, "exchanges");
    for (const RouteFailure& failure : check.failures) {
      const auto exchanges = run_of(failure.run, 0, place + ".failures").exchanges.size();
      for (const int id : failure.exchanges) require_within(id, 1, exchanges, place, "failures.exchanges");
    }
    // Otherwise the gate, which counts verdicts, would let it through.
    if (check.status == Status::fail && scenario.verdict < Verdict::fail)
      throw BadResults{
          fmt::format("damaged at {}.verdict: expected fail, since a check failed", scenario_place)};
  });
  each_in(scenario.gaps, scenario_place, "gaps", [&](const GapResult& gap, const std::string& place) {
    require_within(gap.exchange, 1, run_of(gap.run, 1, place).exchanges.size(), place, "exchange");
  });
  each_in(scenario.marks, scenario_place, "marks", [&](const LedgerMark& mark, const std::string& place) {
    require_within(mark.effect, 1, run_of(mark.run, 1, place).effects.size(), place, "effect");
  });
}

void require_consistent_exploration(const Exploration& exploration, std::size_t scenarios) {
  each_in(
      exploration.findings, "exploration", "findings", [&](const Finding& finding, const std::string& place) {
        require_within(finding.scenario, 0, static_cast<std::ptrdiff_t>(scenarios) - 1, place, "scenario");
      });
  each_in(exploration.grid, "exploration", "grid", [&](const GridCell& cell, const std::string& place) {
    require_within(cell.row, 0, std::ssize(exploration.requests) - 1, place, "row");
    require_within(cell.column, 0, std::ssize(exploration.faults) - 1, place, "column");
    require_within(cell.finding, 0, exploration.findings.size(), place, "finding");
  });
}

}  // namespace

void require_consistent(const Results& results) {
  require_scores_in_range(results.score, "score");
  each_in(results.scenarios, "", "scenarios", require_consistent_scenario);
  each_in(results.problems, "", "problems", [&](const Problem& problem, const std::string& place) {
    for (const int index : problem.places)
      require_within(index, 0, std::ssize(results.scenarios) - 1, place, "places");
  });
  if (results.shard) require_within(results.shard->index, 1, results.shard->count, "shard", "index");
  if (results.exploration) require_consistent_exploration(*results.exploration, results.scenarios.size());
}

}  // namespace brownout
