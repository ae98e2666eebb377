#include "harness/run/verdict.hpp"

#include <algorithm>

#include "core/model/redaction.hpp"
#include "harness/checks/judge.hpp"
#include "harness/checks/score.hpp"
#include "harness/run/inconclusive.hpp"
#include "harness/run/scenario_secrets.hpp"
#include "harness/run/user_check.hpp"

namespace brownout {
namespace {

void add_once(std::vector<std::string>& list, const std::string& text) {
  if (!text.empty() && std::ranges::count(list, text) == 0) list.push_back(text);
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

}  // namespace

ScenarioResult verdict_on(const Scenario& scenario, std::vector<RunRecord> records, std::uint64_t seed,
                          const std::string& reproduce) {
  ScenarioResult result{.name = scenario.name,
                        .file = scenario.file,
                        .description = scenario.description,
                        .tags = scenario.tags,
                        .seed = seed,
                        .reproduce = reproduce,
                        .expect_json = to_json(scenario.expect),
                        .history = {.routes = facts_of(scenario.mocks),
                                    .of_service = std::holds_alternative<ServiceSpec>(scenario.subject)}};
  Secrets secrets = secrets_of(scenario);
  for (auto& record : records) gather(record, result, secrets);
  if (result.verdict != Verdict::error) {
    result.reasons = inconclusive_reasons(scenario, records, result.history);
    judge(result, scenario.expect);
  }
  scrub(result, secrets);
  if (result.verdict != Verdict::error) add_user_checks(scenario, secrets, result);
  score(result);
  return result;
}

}  // namespace brownout
