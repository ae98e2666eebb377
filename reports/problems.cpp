#include "reports/problems.hpp"

#include <algorithm>
#include <map>
#include <stdexcept>
#include <tuple>

namespace brownout {
namespace {

using ProblemKey = std::tuple<std::string_view, std::string_view, std::optional<FailureState>, Severity>;

ProblemKey key_of(const CheckResult& check, const RouteFailure& failure) {
  return {check.id, failure.fix, failure.state, check.severity.value_or(Severity::defect)};
}

void add_sighting(Problem& problem, const ScenarioResult& scenario, int place, const RouteFailure& failure) {
  if (!failure.route.empty() && std::ranges::count(problem.routes, failure.route) == 0)
    problem.routes.push_back(failure.route);
  problem.came_back = std::max(problem.came_back, failure.came_back);
  if (!problem.places.empty() && problem.places.back() == place) return;
  problem.places.push_back(place);
  problem.scenarios.push_back(scenario.name);
}

}  // namespace

std::vector<Problem> problems_of(const Results& results) {
  std::vector<Problem> problems;
  std::map<ProblemKey, std::size_t> index_of;
  for (int place = 0; const ScenarioResult& scenario : results.scenarios) {
    for (const CheckResult& check : scenario.checks) {
      for (const RouteFailure& failure : check.failures) {
        const auto [entry, is_first] = index_of.emplace(key_of(check, failure), problems.size());
        if (is_first) {
          problems.push_back({.check = check.id,
                              .message = failure.message,
                              .fix = failure.fix,
                              .critical = check.critical,
                              .state = failure.state,
                              .accepted = failure.accepted,
                              .severity = std::get<Severity>(entry->first)});
        }
        add_sighting(problems[entry->second], scenario, place, failure);
      }
    }
    ++place;
  }
  std::ranges::stable_sort(problems, {}, [&](const Problem& problem) {
    const bool decisive = first_sighting(problem, results).check.failure().decisive;
    return std::tuple{problem.state, problem.severity, !problem.critical, !decisive,
                      -std::ssize(problem.places)};
  });
  return problems;
}

Sighting first_sighting(const Problem& problem, const Results& results) {
  const ScenarioResult& scenario = results.scenarios.at(problem.places.at(0));
  for (const CheckResult& check : scenario.checks) {
    for (const RouteFailure& failure : check.failures) {
      if (key_of(check, failure) == ProblemKey{problem.check, problem.fix, problem.state, problem.severity})
        return {scenario, check, failure};
    }
  }
  throw std::logic_error("a problem is not of these results");
}

std::optional<FailureState> state_of(const CheckResult& check) {
  if (check.failures.empty()) return std::nullopt;
  return std::ranges::min_element(check.failures, {}, &RouteFailure::state)->state;
}

std::optional<FailureState> scenario_state(const ScenarioResult& scenario) {
  for (const FailureState state : {FailureState::fresh, FailureState::known}) {
    if (std::ranges::count(scenario.checks, state, state_of) > 0) return state;
  }
  return std::nullopt;
}

bool is_accepted(const CheckResult& check) {
  return !check.failures.empty() && std::ranges::all_of(check.failures, [](const RouteFailure& failure) {
    return failure.accepted.has_value();
  });
}

}  // namespace brownout
