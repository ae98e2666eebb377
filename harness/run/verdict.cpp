#include "harness/run/verdict.hpp"

#include <algorithm>
#include <span>
#include <utility>

#include "core/identity/chains.hpp"
#include "core/secrets/redaction.hpp"
#include "harness/checks/judge.hpp"
#include "harness/checks/score.hpp"
#include "harness/run/inconclusive.hpp"
#include "harness/run/scenario_secrets.hpp"
#include "harness/run/user_check.hpp"
#include "mocks/limits.hpp"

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

/// Puts the answer to one question in the result's history, if any can be had.
bool learn_more(const std::set<Question>& questions, FurtherRuns& further, ScenarioResult& result,
                Secrets& secrets) {
  History& history = result.history;
  const bool had_reference = history.learnt.reference != nullptr;
  const std::size_t runs_before = history.runs.size();
  std::vector<RunRecord> records;
  if (!further.answer(questions, history, records)) return false;
  for (auto& record : records) gather(record, result, secrets);
  const auto& reference = history.learnt.reference;
  if (!reference) return true;
  for (Run& run : std::span(history.runs).subspan(had_reference ? runs_before : 0)) relink(run, *reference);
  result.volatile_fields.emplace(reference->varying_names.begin(), reference->varying_names.end());
  secrets.learn(further.secrets());
  return true;
}

void judge_until_settled(const Scenario& scenario, const Inquiry& inquiry, ScenarioResult& result,
                         Secrets& secrets) {
  if (inquiry.further && scenario.reference == ReferenceUse::always &&
      !learn_more({Question::reference}, *inquiry.further, result, secrets))
    result.reasons.emplace_back(
        "there is no reference: with no fault, the subject made no request or had to be stopped");
  while (result.verdict != Verdict::error) {
    const std::size_t earlier_warnings = result.warnings.size();
    auto questions = judge(result, scenario.expect);
    if (!inquiry.further) return;
    if (inquiry.wants_more_runs && inquiry.wants_more_runs(scenario, result.history))
      questions.insert(Question::more_runs);
    const auto of_checks = std::span(result.warnings).subspan(earlier_warnings);
    const std::vector<std::string> warnings(of_checks.begin(), of_checks.end());
    result.warnings.resize(earlier_warnings);
    if (!learn_more(questions, *inquiry.further, result, secrets)) {
      result.warnings.insert(result.warnings.end(), warnings.begin(), warnings.end());
      return;
    }
    result.checks.clear();
    result.marks.clear();
  }
}

/// Beyond the first exchanges of a run, only both ends of each piece of evidence keep their text.
void drop_late_transcripts(ScenarioResult& result) {
  constexpr std::size_t at_each_end = 10;
  std::set<std::pair<int, int>> evidence;
  const auto keep = [&](const auto& found) {
    for (std::size_t i = 0; i < found.exchanges.size(); ++i) {
      if (i < at_each_end || i + at_each_end >= found.exchanges.size())
        evidence.emplace(found.run, found.exchanges[i]);
    }
  };
  for (const auto& check : result.checks) {
    keep(check);
    std::ranges::for_each(check.failures, keep);
  }
  for (int number = 0; Run & run : result.history.runs) {
    ++number;
    std::size_t faults = 0;
    for (Exchange& exchange : run.exchanges) {
      const bool shows_fault = !exchange.fault.empty() &&
                               std::cmp_greater(exchange.id, limits::transcripts_in_run) &&
                               ++faults <= at_each_end;
      if (std::cmp_greater(exchange.id, limits::transcripts_in_run) && !shows_fault &&
          !evidence.contains({number, exchange.id}))
        exchange.transcript.reset();
    }
  }
}

}  // namespace

ScenarioResult verdict_on(const Scenario& scenario, std::vector<RunRecord> records, std::uint64_t seed,
                          const std::string& reproduce, const Inquiry& inquiry) {
  ScenarioResult result{.name = scenario.name,
                        .file = scenario.file,
                        .description = scenario.description,
                        .tags = scenario.tags,
                        .seed = seed,
                        .reproduce = reproduce,
                        .expect_json = to_json(scenario.expect),
                        .aimed_at = scenario.aimed_at,
                        .history = {.routes = facts_of(scenario.mocks),
                                    .of_service = std::holds_alternative<ServiceSpec>(scenario.subject)}};
  Secrets secrets = secrets_of(scenario);
  for (auto& record : records) gather(record, result, secrets);
  if (result.verdict != Verdict::error) {
    result.reasons = inconclusive_reasons(scenario, records, result.history);
    judge_until_settled(scenario, inquiry, result, secrets);
    if (result.reasons.empty()) note_unmet_refusals(scenario, inquiry.further, result);
  }
  learn_from_texts(secrets, result.history);
  drop_late_transcripts(result);
  scrub(result, secrets);
  if (result.verdict != Verdict::error) add_user_checks(scenario, secrets, result);
  score(result);
  if (judged_nothing(result)) result.warnings.emplace_back(nothing_was_judged);
  return result;
}

}  // namespace brownout
