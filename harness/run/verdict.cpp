#include "harness/run/verdict.hpp"

#include <algorithm>
#include <span>
#include <utility>

#include "core/base/strings.hpp"
#include "core/identity/chains.hpp"
#include "core/secrets/redaction.hpp"
#include "harness/checks/judge.hpp"
#include "harness/checks/score.hpp"
#include "harness/run/inconclusive.hpp"
#include "harness/run/stored_traces.hpp"
#include "harness/run/user_check.hpp"
#include "harness/scenario/scenario_secrets.hpp"
#include "mocks/limits.hpp"

namespace brownout {
namespace {

std::string why_of_no_use(const Trace& healthy) {
  return healthy.error.empty() ? "the subject made no request or had to be stopped" : healthy.error;
}

/// A result in the making.
struct Inquiry {
  const Scenario& scenario;
  ScenarioRuns* runs;
  ScenarioResult result;
  Secrets secrets;
  std::shared_ptr<const RunFiles> files;  ///< for the user's checks

  void gather(std::size_t place, Trace& trace);
  bool learn_more(const Questions& questions);
  void judge_until_settled();
};

void Inquiry::gather(std::size_t place, Trace& trace) {
  result.wall += trace.wall;
  if (result.clock_note.empty()) {
    result.clock = name_of(trace.clock);
    result.clock_note = trace.clock_note;
  }
  for (const auto& warning : trace.seen.warnings) add_once(result.warnings, warning);
  add_once(trace.seen.errors, trace.error);
  for (const auto& error : trace.seen.errors) {
    if (result.verdict != Verdict::error) result.reasons.push_back(error);
    result.verdict = Verdict::error;
  }
  secrets.learn(trace.seen.secrets);
  if (trace.files) files = trace.files;
  History& history = result.history;
  history.allowance = std::max(history.allowance, trace.allowance);
  if (!trace.error.empty()) return;
  if (history.learnt.reference) relink(trace.seen.run, *history.learnt.reference);
  (place < history.runs.size() ? history.runs[place] : history.runs.emplace_back()) =
      std::move(trace.seen.run);
}

/// Puts the answer to one question in the result's history, if any can be had.
bool Inquiry::learn_more(const Questions& questions) {
  History& history = result.history;
  const auto& reference = history.learnt.reference;
  const bool had_reference = reference != nullptr;
  ScenarioRuns::NewRuns added;
  if (!runs->answer(questions, history, added)) return false;
  for (auto& [place, trace] : added) gather(place, trace);
  if (!reference || had_reference) return true;
  for (Run& run : history.runs) relink(run, *reference);
  result.volatile_fields.emplace(reference->varying_names.begin(), reference->varying_names.end());
  for (const Trace& trace : runs->references().traces()) secrets.learn(trace.seen.secrets);
  return true;
}

void Inquiry::judge_until_settled() {
  if (runs && scenario.reference == ReferenceUse::always && !learn_more({.kinds = {Question::reference}})) {
    const Trace& healthy = runs->references().traces().back();
    secrets.learn(healthy.seen.secrets);
    result.reasons.push_back("there is no reference: with no fault, " + why_of_no_use(healthy));
  }
  while (result.verdict != Verdict::error) {
    const std::size_t earlier_warnings = result.warnings.size();
    auto questions = judge(result, scenario.expect);
    if (!runs) return;
    if (scenario.wants_more_runs && scenario.wants_more_runs(result.history))
      questions.kinds.insert(Question::more_runs);
    const auto of_checks = std::span(result.warnings).subspan(earlier_warnings);
    const std::vector<std::string> warnings(of_checks.begin(), of_checks.end());
    result.warnings.resize(earlier_warnings);
    if (!learn_more(questions)) {
      result.warnings.insert(result.warnings.end(), warnings.begin(), warnings.end());
      return;
    }
    result.checks.clear();
    result.marks.clear();
  }
}

/// Beyond the first exchanges of a run, only both ends of each piece of evidence keep their text, and the
/// first writes that were doubled or left behind.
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
  for (const LedgerMark& mark :
       std::span(result.marks).first(std::min(result.marks.size(), limits::transcripts_in_run)))
    evidence.emplace(mark.run, result.history.runs[mark.run - 1].effects[mark.effect - 1].exchange);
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

ScenarioResult verdict_on(const Scenario& scenario, std::vector<Trace> traces, const std::string& reproduce,
                          ScenarioRuns* runs) {
  Inquiry inquiry{
      scenario,
      runs,
      {.name = scenario.name,
       .file = scenario.file,
       .description = scenario.description,
       .tags = scenario.tags,
       .seed = scenario.plan.seed,
       .reproduce = reproduce,
       .expect_json = to_json(scenario.expect),
       .aimed_at = scenario.aimed_at,
       .history = {.routes = facts_of(scenario.world->mocks), .of_service = scenario.world->is_service()}},
      secrets_of(scenario)};
  ScenarioResult& result = inquiry.result;
  for (std::size_t place = 0; place < traces.size(); ++place) inquiry.gather(place, traces[place]);
  if (result.verdict != Verdict::error) {
    note_what_was_not_shown(scenario, traces, runs, result);
    inquiry.judge_until_settled();
    if (result.reasons.empty()) note_unmet_refusals(scenario, runs, result);
    result.warnings.insert(result.warnings.end(), result.caveats.begin(), result.caveats.end());
  }
  learn_from_texts(inquiry.secrets, result.history);
  if (result.verdict != Verdict::error) store_trace_if_asked(result, scenario.expect, inquiry.secrets);
  drop_late_transcripts(result);
  scrub(result, inquiry.secrets);
  if (result.verdict != Verdict::error)
    add_user_checks(scenario, inquiry.secrets, inquiry.files.get(), result);
  score(result);
  if (judged_nothing(result)) result.warnings.emplace_back(nothing_was_judged);
  return std::move(result);
}

void drop_details(History& history) {
  history.learnt = {};
  for (Run& run : history.runs) {
    for (auto& exchange : run.exchanges) exchange.detail = {};
    for (auto& call : run.calls) call.printed = {};
    run.left = {};
    if (!run.rerun) continue;
    Rerun kept{.call = run.rerun->call,
               .observed = run.rerun->observed,
               .wrote_anew = run.rerun->wrote_anew,
               .last_refusal = run.rerun->last_refusal};
    kept.call.printed = {};
    run.rerun = std::make_shared<Rerun>(std::move(kept));
  }
}

}  // namespace brownout
