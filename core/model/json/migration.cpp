#include "core/model/json/migration.hpp"

#include <map>
#include <set>

#include "core/model/describe.hpp"

namespace brownout {
namespace {

constexpr std::string_view any_route = "*";

// These tables are the first release's. A later fault or check stores its own traits, and is not added here.

void add_symptom(const std::string& kind, Symptom& symptom) {
  using enum Symptom;
  static const std::map<std::string_view, Symptom> released{{"status", error_status},
                                                            {"rate_limit", error_status},
                                                            {"delay", slow},
                                                            {"drip", slow},
                                                            {"hang", hang},
                                                            {"reset", dropped},
                                                            {"close", dropped},
                                                            {"garbage", not_http},
                                                            {"truncate", cut_body},
                                                            {"stream_cut", cut_body},
                                                            {"malformed_json", bad_syntax},
                                                            {"wrong_json", wrong_shape},
                                                            {"refuse", refused},
                                                            {"blackhole", no_answer},
                                                            {"certificate", bad_certificate}};
  if (symptom == none && released.contains(kind)) symptom = released.at(kind);
}

void add_traits(CheckResult& check) {
  static const std::map<std::string_view, CheckTraits> released{
      {"outcome", {.decisive = true, .about_call = true}},
      {"honest", {.about_call = true}},
      {"finishes", {.about_call = true, .hides_rest = true}},
      {"output", {.about_call = true}},
      {"backoff", {.waits = JudgedWaits::chosen}},
      {"retry_after", {.waits = JudgedWaits::hinted}}};
  const bool troubled = check.status == Status::fail || check.status == Status::inconclusive;
  if (troubled && !check.traits && released.contains(check.id)) check.traits = released.at(check.id);
}

/// What the user declared is no longer known apart from what an audit did, so only an audit's are taken for
/// policy.
void add_severity(CheckResult& check, bool is_audit) {
  if (check.status != Status::fail || check.severity) return;
  const bool is_policy =
      check.id == "retry_after" || check.id == "stops_on_permanent" ||
      (is_audit && (check.id == "outcome" || check.id == "backoff" || check.id == "jitter"));
  check.severity = is_policy ? Severity::policy : Severity::defect;
}

/// The routes that met a fault, which is where any further failure of a check will have been.
std::set<std::string> troubled_routes(const History& history) {
  std::set<std::string> routes{""};
  for (const Run& run : history.runs) {
    for (const Exchange& exchange : run.exchanges) {
      if (!exchange.fault.empty() || exchange.failed) routes.insert(route_of(exchange));
    }
    for (const FaultWindow& window : run.windows) {
      for (const RouteFacts& route : history.routes) {
        if (window.hides_attempts && route.name.starts_with(window.upstream + ".")) routes.insert(route.name);
      }
    }
  }
  return routes;
}

std::set<std::string> marked_routes(const ScenarioResult& scenario, EffectProblem problem) {
  std::set<std::string> routes;
  for (const LedgerMark& mark : scenario.marks) {
    if (mark.problem == problem)
      routes.insert(scenario.history.runs[mark.run - 1].effects[mark.effect - 1].route);
  }
  return routes;
}

std::set<std::string> routes_it_may_fail_on(const CheckResult& check, const ScenarioResult& scenario) {
  static const std::set<std::string_view> follow_a_fault{"outcome",
                                                         "honest",
                                                         "finishes",
                                                         "in_time",
                                                         "backoff",
                                                         "jitter",
                                                         "retry_after",
                                                         "attempt_limit",
                                                         "attempt_timeout",
                                                         "stops_on_permanent",
                                                         "same_request",
                                                         "undo_retried",
                                                         "verifies_certificate"};
  if (check.id == "no_orphans") return marked_routes(scenario, EffectProblem::orphaned);
  if (check.id == "no_duplicates") return marked_routes(scenario, EffectProblem::doubled);
  return follow_a_fault.contains(check.id) ? troubled_routes(scenario.history)
                                           : std::set{std::string(any_route)};
}

void add_failures(CheckResult& check, const ScenarioResult& scenario) {
  if (check.status != Status::fail || !check.failures.empty()) return;
  const std::string route =
      check.exchanges.empty()
          ? ""
          : route_of(scenario.history.runs[check.run - 1].exchanges[check.exchanges.front() - 1]);
  check.failures.push_back({route, check.message, check.fix, check.run, check.exchanges});
  for (const auto& other : routes_it_may_fail_on(check, scenario)) {
    if (other != route) check.may_fail_on.push_back(other);
  }
}

}  // namespace

void list_unstored_failures(Results& baseline) {
  for (auto& scenario : baseline.scenarios) {
    for (auto& check : scenario.checks) {
      std::set<std::string> routes(check.may_fail_on.begin(), check.may_fail_on.end());
      if (routes.contains(std::string(any_route))) {
        routes = troubled_routes(scenario.history);
        for (const RouteFacts& route : scenario.history.routes) routes.insert(route.name);
      }
      for (const auto& route : routes) check.failures.push_back({route});
    }
  }
}

void migrate(Results& results) {
  for (auto& scenario : results.scenarios) {
    for (auto& run : scenario.history.runs) {
      for (auto& exchange : run.exchanges) add_symptom(exchange.fault, exchange.symptom);
      for (auto& window : run.windows) add_symptom(window.kind, window.symptom);
    }
    for (auto& check : scenario.checks) {
      add_traits(check);
      add_severity(check, results.is_audit());
      add_failures(check, scenario);
    }
  }
}

}  // namespace brownout
