#include "reports/overview.hpp"

#include <algorithm>
#include <functional>
#include <numeric>
#include <set>
#include <tuple>

#include "reports/problems.hpp"

namespace brownout {
namespace {

bool failed_critically(const CheckResult& check) { return check.critical && check.status == Status::fail; }

}  // namespace

std::size_t requests_in(const ScenarioResult& scenario) {
  std::size_t requests = 0;
  for (const Run& run : scenario.history.runs) requests += run.exchanges.size();
  return requests;
}

Duration time_in(const ScenarioResult& scenario) {
  Duration total{};
  for (const Run& run : scenario.history.runs) {
    total = std::min(total + std::clamp(run.duration, Duration::zero(), forever), forever);
  }
  return total;
}

bool has_several_upstreams(const Run& run) {
  return std::ranges::adjacent_find(run.exchanges, std::not_equal_to{}, &Exchange::upstream) !=
         run.exchanges.end();
}

std::size_t count_of(const Results& results, Verdict verdict) {
  return std::ranges::count(results.scenarios, verdict, &ScenarioResult::verdict);
}

std::vector<const CheckResult*> troubled_checks(const ScenarioResult& scenario) {
  std::vector<const CheckResult*> problems;
  for (const CheckResult& check : scenario.checks) {
    if (check.status == Status::fail || check.status == Status::inconclusive) problems.push_back(&check);
  }
  std::ranges::sort(problems, {}, [](const CheckResult* check) {
    return std::tuple{check->status, !failed_critically(*check), check};
  });
  return problems;
}

std::set<std::string_view> shared_names(const Results& results) {
  std::set<std::string_view> seen;
  std::set<std::string_view> shared;
  for (const ScenarioResult& scenario : results.scenarios) {
    if (!seen.insert(scenario.name).second) shared.insert(scenario.name);
  }
  return shared;
}

Ends both_ends(std::vector<const Exchange*> exchanges) {
  constexpr std::ptrdiff_t each_end = 4;
  const std::ptrdiff_t middle = std::ssize(exchanges) - 2 * each_end;
  if (middle <= 1) return {std::move(exchanges)};
  exchanges.erase(exchanges.begin() + each_end, exchanges.end() - each_end);
  return {std::move(exchanges), static_cast<std::size_t>(middle)};
}

const Call* call_to_show(const ScenarioResult& scenario) {
  const std::vector<Run>& runs = scenario.history.runs;
  for (const CheckResult* check : troubled_checks(scenario)) {
    const Run* run =
        check->traits && check->traits->about_call ? numbered(runs, std::max(check->run, 1)) : nullptr;
    if (const Call* call = run ? numbered(run->calls, std::max(check->call, 1)) : nullptr) return call;
  }
  const bool unjudged = scenario.verdict == Verdict::error || scenario.verdict == Verdict::inconclusive;
  const Call* call = unjudged && !runs.empty() ? numbered(runs.back().calls, 1) : nullptr;
  const bool went_well = call != nullptr && call->outcome == Outcome::success && requests_in(scenario) > 0;
  return went_well ? nullptr : call;
}

std::vector<std::size_t> worst_first(const Results& results) {
  std::vector<std::size_t> order(results.scenarios.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t index) {
    const ScenarioResult& scenario = results.scenarios[index];
    const bool passed = scenario.verdict == Verdict::pass;
    return std::tuple{scenario_state(scenario) != FailureState::fresh, -static_cast<int>(scenario.verdict),
                      std::ranges::none_of(scenario.checks, failed_critically),
                      passed ? 0 : scenario.score.overall.value_or(0), index};
  });
  return order;
}

std::vector<const Change*> changes_in_order(const Results& results) {
  std::vector<const Change*> changes;
  if (!results.changes) return changes;
  for (const Change& change : *results.changes) changes.push_back(&change);
  std::ranges::sort(changes, {}, [](const Change* change) { return std::pair{change->kind, change}; });
  return changes;
}

}  // namespace brownout
