#include "harness/run/verdict.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "harness/checks/evidence.hpp"
#include "harness/checks/judge.hpp"
#include "harness/subjects/launcher.hpp"
#include "mocks/fault.hpp"
#include "mocks/recorder.hpp"
#include "reports/json.hpp"
#include "reports/wording.hpp"

namespace brownout {
namespace {

void add_once(std::vector<std::string>& list, const std::string& text) {
  if (!text.empty() && std::ranges::count(list, text) == 0) list.push_back(text);
}

template <class Variables>
void learn_variables(Secrets& secrets, const Variables& variables) {
  for (const auto& [name, value] : variables) {
    // PWD is a folder in the environment, and a password everywhere else.
    if (name != "PWD" && names_a_credential(name)) secrets.learn(value.substr(value.rfind(' ') + 1));
  }
}

void gather(RunRecord& record, ScenarioResult& result, Secrets& secrets) {
  result.wall += record.wall;
  if (result.clock_note.empty()) {
    result.clock = name_of(record.clock);
    result.clock_note = record.clock_note;
  }
  for (const auto& warning : record.seen.warnings) add_once(result.warnings, warning);
  add_once(record.seen.errors, record.error);
  for (const auto& error : record.seen.errors) {
    if (result.verdict != Verdict::error) result.reasons.push_back(error);
    result.verdict = Verdict::error;
  }
  secrets.learn(record.seen.secrets);
  result.history.allowance = std::max(result.history.allowance, record.allowance);
  if (record.error.empty()) result.history.runs.push_back(std::move(record.seen.run));
}

/// Why a scenario in which nothing failed has still shown nothing.
std::vector<std::string> doubts_about(const Scenario& scenario, const std::vector<RunRecord>& records,
                                      const History& history) {
  std::vector<std::string> doubts;
  std::size_t requests = 0;
  for (const auto& run : history.runs) requests += run.exchanges.size();
  bool turned_away = false;
  for (std::size_t i = 0; i < scenario.mocks.faults.size(); ++i) {
    const FaultRule& rule = scenario.mocks.faults[i];
    const bool fired =
        std::ranges::any_of(records, [&](const RunRecord& record) { return record.seen.fired[i]; });
    turned_away = turned_away || (fired && rule.fault->door() != Door::open);
    if (fired || rule.optional) continue;
    doubts.push_back(fmt::format(
        R"(the "{}" fault at {} never fired, in {}. Change its triggers, or mark it optional = true)",
        rule.kind, rule.place, counted(requests, "request")));
  }
  if (requests == 0 && !turned_away) {
    doubts = {fmt::format(
        "the subject never came to an upstream. It finds the URL in {0}, or as {{{{{1}.url}}}} in its "
        "arguments",
        url_variable(scenario.mocks.upstreams.front().name), scenario.mocks.upstreams.front().name)};
  }
  if (std::ranges::any_of(history.runs, &Run::cut_short))
    doubts.emplace_back("the subject did more than a history can hold, so its end was not judged");
  return doubts;
}

/// What a check missed in a history that was cut short may have been there, so it accuses nobody of an
/// omission.
void doubt_omissions(ScenarioResult& result) {
  constexpr std::array<std::string_view, 6> omissions{"honest",   "no_orphans", "undo_retried",
                                                      "requests", "effects",    "breaker"};
  const auto incomplete = [](const Run& run) {
    return run.cut_short || std::ranges::count(run.calls, CallEnding::real_time_limit, &Call::ending) > 0;
  };
  if (std::ranges::none_of(result.history.runs, incomplete)) return;
  for (auto& check : result.checks) {
    if (check.status == Status::fail && std::ranges::count(omissions, check.id) > 0)
      check.status = Status::inconclusive;
  }
}

/// A pass should not look like more than it is.
void warn_of_blind_spots(ScenarioResult& result) {
  for (const auto& check : result.checks) {
    if (!check.critical || check.status != Status::skip || check.message != attempts_are_hidden) continue;
    result.warnings.push_back(
        fmt::format("`{}` was skipped, since {}. To judge this, set expect.outcome or expect.effects",
                    check.id, check.message));
  }
}

void warn_of_background_work(ScenarioResult& result) {
  const auto accuses = [](const CheckResult& check) {
    return check.status == Status::fail && (check.id == "honest" || check.id == "no_orphans");
  };
  const auto works_on = [](const Run& run) {
    const auto is_late = [&](const Exchange& one) {
      return one.call != 0 && one.end > run.calls[one.call - 1].end;
    };
    return std::ranges::count(run.calls, "HTTP 202", &Call::detail) > 0 ||
           std::ranges::any_of(run.exchanges, is_late);
  };
  if (std::ranges::none_of(result.checks, accuses) || std::ranges::none_of(result.history.runs, works_on))
    return;
  result.warnings.emplace_back(
      "the service works on after it replies. Make load.settle longer than its longest wait, and give its "
      "routes a `ref` that holds the call's {{unique}}");
}

void scrub(ScenarioResult& result, const Secrets& secrets) {
  for (auto& run : result.history.runs) scrub(run, secrets);
  for (auto* list : {&result.warnings, &result.reasons}) {
    for (auto& text : *list) text = secrets.scrub(text);
  }
  for (auto* text : {&result.reproduce, &result.expect_json, &result.clock_note})
    *text = secrets.scrub(*text);
  for (auto& check : result.checks) {
    if (check.status != Status::pass && check.status != Status::skip)
      check.message = secrets.scrub(check.message);
  }
}

void add_user_checks(const Scenario& scenario, const Secrets& secrets, ScenarioResult& result) {
  if (scenario.checks.empty()) return;
  score(result);
  const std::string history = render_history_json(result);
  for (const auto& check : scenario.checks) {
    const bool skipped = std::ranges::count(scenario.expect.skip, check.id) > 0;
    result.checks.push_back(
        skipped
            ? CheckResult{.id = check.id, .dimension = check.dimension, .message = "the scenario skips it"}
            : run_user_check(check, history));
    result.checks.back().message = secrets.scrub(result.checks.back().message);
  }
}

}  // namespace

Secrets secrets_of(const Scenario& scenario) {
  static const Secrets inherited = [] {
    Secrets found;
    learn_variables(found, inherited_environment());
    return found;
  }();
  Secrets secrets = inherited;
  const auto learn_program = [&](const ProgramSpec& program) {
    learn_variables(secrets, program.env);
    secrets.learn_from_command(program.command.words);
  };
  if (const auto* command = std::get_if<CommandSpec>(&scenario.subject)) learn_program(command->program);
  if (const auto* service = std::get_if<ServiceSpec>(&scenario.subject)) {
    learn_program(service->program);
    learn_variables(secrets, service->headers);
  }
  return secrets;
}

ScenarioResult verdict_on(const Scenario& scenario, std::vector<RunRecord> records, std::uint64_t seed,
                          const std::string& reproduce) {
  ScenarioResult result{.name = scenario.name,
                        .file = scenario.file,
                        .description = scenario.description,
                        .tags = scenario.tags,
                        .seed = seed,
                        .reproduce = reproduce,
                        .expect_json = to_json(scenario.expect),
                        .history = {.routes = facts_of(scenario.mocks)}};
  Secrets secrets = secrets_of(scenario);
  for (auto& record : records) gather(record, result, secrets);
  if (result.verdict != Verdict::error) {
    result.reasons = doubts_about(scenario, records, result.history);
    judge(result, scenario.expect);
    doubt_omissions(result);
    warn_of_blind_spots(result);
    if (std::holds_alternative<ServiceSpec>(scenario.subject)) warn_of_background_work(result);
  }
  scrub(result, secrets);
  if (result.verdict != Verdict::error) add_user_checks(scenario, secrets, result);
  score(result);
  return result;
}

}  // namespace brownout
