#include "reports/problems.hpp"

#include <algorithm>
#include <map>
#include <ranges>
#include <tuple>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/base/strings.hpp"
#include "core/model/describe.hpp"
#include "reports/overview.hpp"

namespace brownout {
namespace {

std::optional<Sighting> cause_of(const Sighting& seen) {
  if (!seen.failure.follows) return std::nullopt;
  const auto check = std::ranges::find(seen.scenario.checks, seen.failure.follows->check, &CheckResult::id);
  if (check == seen.scenario.checks.end()) return std::nullopt;
  const auto failure = std::ranges::find(check->failures, seen.failure.follows->route, &RouteFailure::route);
  if (failure == check->failures.end()) return std::nullopt;
  return Sighting{seen.scenario, *check, *failure};
}

/// A new consequence of a known cause fails the gate, so it is not hidden in that.
Sighting shown_as(const Sighting& seen) {
  const Sighting cause = root_cause_of(seen);
  return seen.failure.state == FailureState::fresh && cause.failure.state == FailureState::known ? seen
                                                                                                 : cause;
}

/// The fix of a failure without a title, such as a user's check, does not tell it from another check's.
auto key_of(const Sighting& seen) {
  return std::tuple(std::string_view(seen.failure.fix),
                    seen.failure.title.empty() ? std::string_view(seen.check.id) : "", seen.failure.state);
}

auto gravity_of(const CheckResult& check) {
  return std::tuple(check.severity.value_or(Severity::defect), !check.critical, !check.failure().decisive);
}

void each_failure_in(const ScenarioResult& scenario, const auto& visit) {
  for (const CheckResult& check : scenario.checks) {
    for (const RouteFailure& failure : check.failures) visit(Sighting{scenario, check, failure});
  }
}

/// "Orders" for "POST /v1/orders".
std::string_view verb_for(const std::string& request) {
  static constexpr auto verbs =
      std::to_array<std::pair<std::string_view, std::string_view>>({{"order", "Orders"},
                                                                    {"charge", "Charges"},
                                                                    {"payment", "Pays"},
                                                                    {"refund", "Refunds"},
                                                                    {"booking", "Books"},
                                                                    {"reservation", "Reserves"},
                                                                    {"transfer", "Transfers"},
                                                                    {"email", "Sends"},
                                                                    {"message", "Sends"},
                                                                    {"upload", "Uploads"}});
  std::string noun = lower(request.substr(request.rfind('/') + 1));
  noun = noun.substr(0, noun.find(' '));
  if (noun.ends_with('s')) noun.pop_back();
  const auto* found = std::ranges::find(verbs, noun, &decltype(verbs)::value_type::first);
  return found == verbs.end() || request.starts_with("DELETE") ? "Writes" : found->second;
}

std::string title_of(const Sighting& lead, const std::vector<std::string>& requests) {
  constexpr std::string_view any_verb = "Writes";
  std::string title = lead.failure.title;
  if (title.empty()) return fmt::format("Fails the check {}", lead.check.id);
  const auto has_same_verb = [&](const std::string& request) {
    return verb_for(request) == verb_for(requests.front());
  };
  if (title.starts_with(any_verb) && !requests.empty() && std::ranges::all_of(requests, has_same_verb))
    title.replace(0, any_verb.size(), verb_for(requests.front()));
  return title;
}

/// A policy lives where requests are sent. A defect of one request is told by the innermost line that the
/// program's other requests do not come through.
void add_locations(Problem& problem, const std::set<std::string>& kinds,
                   const std::vector<SourceLocation>& stack) {
  const auto is_own = [&](const SourceLocation& location) {
    return problem.severity == Severity::policy ||
           std::ranges::all_of(location.requests, [&](const auto& kind) { return kinds.contains(kind); });
  };
  const auto own = std::ranges::find_if(stack, is_own);
  auto& all = problem.locations;
  // From the outermost, so that each goes before the frames that called it.
  auto place = all.end();
  for (const SourceLocation& location : stack | std::views::reverse) {
    const auto known = std::ranges::find_if(all, [&](const SourceLocation& other) {
      return other.file == location.file && other.line == location.line;
    });
    place = known != all.end() ? known : all.insert(place, location);
    place->is_primary = place->is_primary || &location == (own == stack.end() ? stack.data() : &*own);
  }
}

/// The failures of one problem, in the order of the results.
struct Group {
  std::vector<Sighting> causes;
  std::vector<Sighting> all;
};

Problem problem_of(const Group& group, const Results& results) {
  const Sighting& lead = *std::ranges::min_element(
      group.causes, {}, [](const Sighting& seen) { return gravity_of(seen.check); });
  Problem problem{.check = lead.check.id,
                  .message = lead.failure.message,
                  .fix = lead.failure.fix,
                  .state = lead.failure.state,
                  .severity = Severity::policy};
  std::vector<std::string> reasons;
  for (const auto& [scenario, check, failure] : group.all) {
    if (check.id != problem.check) add_once(problem.also_fails, check.id);
    add_once(reasons, failure.accepted.value_or(""));
    problem.critical = problem.critical || check.critical;
    problem.severity = std::min(problem.severity, check.severity.value_or(Severity::defect));
    problem.came_back = std::max(problem.came_back, failure.came_back);
    const int place = static_cast<int>(&scenario - results.scenarios.data());
    if (!problem.places.empty() && problem.places.back() == place) continue;
    problem.places.push_back(place);
    problem.scenarios.push_back(scenario.name);
  }
  if (lead.failure.accepted || !reasons.empty()) problem.accepted = fmt::to_string(fmt::join(reasons, "\n"));
  std::set<std::string> kinds;
  for (const auto& [scenario, check, failure] : group.causes) {
    add_once(problem.routes, failure.route);
    const Exchange* request = request_behind(failure, scenario);
    if (request && kinds.insert(kind_of_request(*request)).second)
      add_once(problem.requests, describe(*request));
  }
  for (const Sighting& seen : group.causes) add_locations(problem, kinds, seen.failure.locations);
  problem.title = title_of(lead, problem.requests);
  return problem;
}

std::vector<Problem> problems_of_failures(const Results& results) {
  std::vector<Group> groups;
  std::map<decltype(key_of(std::declval<Sighting>())), std::size_t> index_of;
  for (const ScenarioResult& scenario : results.scenarios) {
    each_failure_in(scenario, [&](const Sighting& seen) {
      const Sighting cause = shown_as(seen);
      const auto [entry, is_first] = index_of.emplace(key_of(cause), groups.size());
      Group& group = is_first ? groups.emplace_back() : groups[entry->second];
      group.all.push_back(seen);
      if (&cause.failure == &seen.failure) group.causes.push_back(seen);
    });
  }
  std::multimap<std::tuple<std::optional<FailureState>, Severity, bool, bool, std::ptrdiff_t>, Problem>
      ranked;
  for (const Group& group : groups) {
    const Problem problem = problem_of(group, results);
    const bool is_decisive = group.causes.front().check.failure().decisive;
    ranked.emplace(std::tuple(problem.state, problem.severity, !problem.critical, !is_decisive,
                              -std::ssize(problem.places)),
                   problem);
  }
  const auto problems = ranked | std::views::values;
  return {problems.begin(), problems.end()};
}

std::vector<Problem> problems_of_errors(const Results& results) {
  std::vector<Problem> problems;
  for (int place = 0; place < std::ssize(results.scenarios); ++place) {
    const ScenarioResult& scenario = results.scenarios[place];
    if (scenario.verdict != Verdict::error) continue;
    const auto message = fmt::to_string(fmt::join(scenario.reasons, "\n"));
    auto same = std::ranges::find(problems, message, &Problem::message);
    if (same == problems.end())
      same = problems.insert(
          same, {.title = "Could not run", .check = std::string(could_not_run), .message = message});
    same->places.push_back(place);
    same->scenarios.push_back(scenario.name);
  }
  return problems;
}

}  // namespace

std::vector<Problem> problems_of(const Results& results) {
  auto problems = problems_of_errors(results);
  std::ranges::move(problems_of_failures(results), std::back_inserter(problems));
  return problems;
}

Sighting root_cause_of(const Sighting& seen) {
  // Results may come from a file, whose causes could go round.
  constexpr int most_steps = 8;
  std::optional<Sighting> root(seen);
  for (int step = 0; step < most_steps; ++step) {
    const auto cause = cause_of(*root);
    if (!cause) return *root;
    root.emplace(*cause);
  }
  return seen;
}

std::vector<Sighting> sightings_of(const Problem& problem, const Results& results) {
  std::vector<Sighting> sightings;
  for (const bool is_of_its_check : {true, false}) {
    for (const int place : problem.places) {
      each_failure_in(results.scenarios.at(place), [&](const Sighting& seen) {
        const bool fits = seen.check.id == problem.check ? is_of_its_check
                                                         : !is_of_its_check && !seen.failure.title.empty();
        if (fits && seen.failure.fix == problem.fix && seen.failure.state == problem.state &&
            &shown_as(seen).failure == &seen.failure)
          sightings.push_back(seen);
      });
    }
  }
  return sightings;
}

const ScenarioResult& example_of(const Problem& problem, const Results& results) {
  const auto sightings = sightings_of(problem, results);
  return sightings.empty() ? results.scenarios.at(problem.places.at(0)) : sightings.front().scenario;
}

const Exchange* request_behind(const RouteFailure& failure, const ScenarioResult& scenario) {
  const auto evidence = evidence_for(failure, scenario);
  const auto found =
      std::ranges::find(evidence, failure.route, [](const Exchange* one) { return route_of(*one); });
  return found == evidence.end() ? nullptr : *found;
}

const SourceLocation* line_of(const Problem& problem) {
  const auto found = std::ranges::find_if(problem.locations, &SourceLocation::is_primary);
  return found == problem.locations.end() ? nullptr : &*found;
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

}  // namespace brownout
