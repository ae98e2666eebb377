#include "harness/checks/judge.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/base/strings.hpp"
#include "harness/checks/advice.hpp"
#include "harness/checks/check.hpp"
#include "harness/checks/consequences.hpp"
#include "harness/checks/recovery/after_outage.hpp"
#include "harness/checks/result/end_state.hpp"
#include "harness/checks/timing/schedule.hpp"

namespace brownout {
namespace {

/// What a check missed in such a run may have been there.
bool is_incomplete(const Run& run) {
  return run.cut_short || std::ranges::count(run.calls, CallEnding::real_time_limit, &Call::ending) > 0;
}

bool works_after_replying(const Run& run) {
  const auto is_late = [&](const Exchange& one) {
    return one.call != 0 && !run.calls[one.call - 1].polled && one.end > run.calls[one.call - 1].end;
  };
  return std::ranges::any_of(run.calls, &Call::accepted) || std::ranges::any_of(run.exchanges, is_late);
}

/// Whether the check would pass if its times were off by as long as the subject may have waited for a CPU.
bool cpu_wait_explains(const Check& check, const Evidence& evidence) {
  Duration longest{};
  for (const Run& run : evidence.history.runs) longest = std::max(longest, run.cpu_wait);
  if (longest == Duration::zero()) return false;
  Tally lenient(evidence.history, check.trusts_success);
  check.judge(Evidence(evidence.history, evidence.expect, longest), lenient);
  return lenient.status == Status::pass;
}

/// Whatever a call had not done when it passed a cap, it might have done yet.
void withdraw_what_the_cap_cut_off(const Check& check, const History& history, Tally& tally) {
  const Violation& found = tally.finding;
  const bool is_about_end = (check.finds_omissions || check.traits.about_call) && &check != &checks::requests;
  if (tally.status == Status::pass || found.run == 0 || !is_about_end ||
      !is_over_budget(history.runs[found.run - 1]))
    return;
  if (found.call != 0 && history.runs[found.run - 1].calls[found.call - 1].ending != CallEnding::over_budget)
    return;
  tally.status = Status::skip;
  tally.finding = {{"the run was stopped when it passed its cap"}};
}

/// A failure is withdrawn where the history itself is at fault.
void withdraw_unfair_failure(const Check& check, const Evidence& evidence, Tally& tally) {
  if (tally.status != Status::fail) return;
  const History& history = evidence.history;
  const Run* run = tally.finding.run > 0 ? &history.runs[tally.finding.run - 1] : nullptr;
  std::string& seen = tally.finding.message.seen;
  if (run && run->mistimed) {
    tally.finding.message = {seen +
                             ", but time was skipped that a real server did not follow. Use --clock real"};
  } else if (check.measures_time && ((run && run->stalled) || cpu_wait_explains(check, evidence))) {
    tally.finding.message = {seen +
                             ", but the run was held up. Run it on a quieter machine, or with fewer --jobs"};
    tally.ask(Question::quieter_run);
  } else if (!check.finds_omissions || std::ranges::none_of(history.runs, is_incomplete)) {
    return;
  }
  tally.status = Status::inconclusive;
  tally.declared_doubt = true;
}

/// "runs 2 and 3 of 6"
std::string runs_named(const std::vector<int>& runs, std::size_t all) {
  constexpr std::size_t most_named = 10;
  if (runs.size() == 1) return fmt::format("run {} of {}", runs.front(), all);
  const auto first = std::span(runs).first(std::min(runs.size() - 1, most_named));
  const auto rest = runs.size() - first.size();
  return fmt::format("runs {} and {} of {}", fmt::join(first, ", "),
                     rest == 1 ? std::to_string(runs.back()) : counted(rest, "other"), all);
}

void add_failures(const Check& check, const Tally& tally, const Evidence& evidence, CheckResult& result) {
  const auto advice_in = [&](const Violation& found) { return found.fix ? found.fix : check.fix; };
  const auto fix_for = [&](const Violation& found) {
    return advice_text(advice_in(found), check.id, evidence.expect.author);
  };
  result.fix = fix_for(tally.finding);
  if (!check.pools_runs) result.failed_runs.assign(tally.failed_runs.begin(), tally.failed_runs.end());
  if (!result.failed_runs.empty() && result.failed_runs.size() < evidence.runs.size())
    result.message += fmt::format(" (in {})", runs_named(result.failed_runs, evidence.runs.size()));
  for (const auto& [route, found] : tally.first_on_route) {
    const bool is_first = tally.finding.routes.contains(route);
    result.failures.insert(is_first ? result.failures.begin() : result.failures.end(),
                           {.route = route,
                            .message = is_first ? result.message : found.message.whole(),
                            .fix = fix_for(found),
                            .run = found.run,
                            .exchanges = found.exchanges,
                            .title = std::string(advice_in(found).title)});
  }
}

CheckResult result_of(const Check& check, const Tally& tally, const Evidence& evidence) {
  const Violation& found = tally.finding;
  CheckResult result{.id = std::string(check.id),
                     .dimension = check.dimension,
                     .status = tally.status,
                     .critical = check.critical,
                     .title = std::string(check.title),
                     .message = found.message.whole(),
                     .run = found.run,
                     .call = found.call,
                     .exchanges = found.exchanges};
  if (tally.failures > 1) result.message += fmt::format(" (and {} more like it)", tally.failures - 1);
  if (tally.status == Status::fail || tally.status == Status::inconclusive) result.traits = check.traits;
  if (tally.status != Status::fail) return result;
  if (&check == &checks::requests || &check == &checks::tokens)
    result.traits->hides_rest = result.traits->decisive =
        is_over_budget(evidence.history.runs[found.run - 1]);
  result.seen = found.message.seen;
  result.why = check.why;
  result.files = found.files;
  result.severity =
      !check.policy_unless || check.policy_unless(evidence.expect) ? Severity::defect : Severity::policy;
  add_failures(check, tally, evidence, result);
  return result;
}

FailedCalls run_check(const Check& check, const Evidence& evidence, ScenarioResult& result,
                      Questions& questions) {
  Tally tally(evidence.history, check.trusts_success);
  const bool skipped = std::ranges::count(evidence.expect.skip, check.id) > 0;
  skipped ? tally.conclude("", "the scenario skips it") : check.judge(evidence, tally);
  if (check.trusts_chains && tally.status == Status::fail) tally.ask(Question::reference);
  withdraw_what_the_cap_cut_off(check, evidence.history, tally);
  withdraw_unfair_failure(check, evidence, tally);
  const bool has_calls =
      std::ranges::any_of(evidence.history.runs, [](const Run& run) { return !run.calls.empty(); });
  const bool in_doubt = tally.status == Status::inconclusive;
  if (in_doubt && !tally.declared_doubt && !(check.critical && has_calls)) {
    tally.status = Status::skip;
    add_once(result.warnings, fmt::format("`{}` was skipped: {}", check.id, tally.finding.message.seen));
  }
  if ((tally.status == Status::fail || in_doubt) && check.critical && check.finds_omissions &&
      evidence.history.of_service && std::ranges::any_of(evidence.history.runs, works_after_replying)) {
    add_once(result.warnings,
             "the service works on after it replies. Add `poll`, or make load.settle longer than its longest "
             "wait, "
             "and give its routes a `ref` that holds the call's {{unique}}");
  }
  add_once(result.warnings, tally.warning);
  questions.add(tally.questions);
  result.marks.insert(result.marks.end(), tally.marks.begin(), tally.marks.end());
  result.checks.push_back(result_of(check, tally, evidence));
  result.checks.back().unjudged = !skipped && !has_calls && check.critical && (check.needs_calls || in_doubt);
  result.checks.back().in_doubt = in_doubt && tally.status == Status::skip;
  return tally.status == Status::fail ? std::move(tally.failed_calls) : FailedCalls{};
}

/// Requests that look like retries, but for fields that only a reference can explain, were not judged as
/// such.
void note_unsure_retries(const Evidence& evidence, ScenarioResult& result, Questions& questions) {
  bool warned = false;
  each_chain(evidence, [&](const RunEvidence& run, const Chain& chain) {
    const auto is_guess = [](const Exchange* attempt) { return attempt->detail.linked_by_guess; };
    if (std::ranges::any_of(chain.attempts, is_guess)) questions.kinds.insert(Question::reference);
    const int earlier = chain.first().detail.possible_retry_of;
    // One that was retried as it was does not change from attempt to attempt.
    if (earlier == 0 || !chain.first().detail.items.empty() || run.chains[earlier - 1].attempts.size() > 1)
      return;
    questions.kinds.insert(Question::reference);
    if (!std::exchange(warned, true))
      add_once(result.warnings,
               may_be_one_request(run, run.chains[earlier - 1].last(), chain.first()).message.seen);
  });
}

std::vector<GapResult> gaps_in(const Evidence& evidence) {
  std::vector<GapResult> gaps;
  each_chain(evidence, [&](const RunEvidence& run, const Chain& chain) {
    const ExpectedRetry& retry = evidence.expect.policy_for(chain.first()).retry;
    for (const Gap& gap : chain.gaps) {
      GapResult& shown =
          gaps.emplace_back(GapResult{run.number, gap.after->id, gap.latest_place + 1, gap.length});
      shown.hinted = gap.hinted;
      const auto band = chain.met_refusal || chain.ambiguous || gap.closed_late
                            ? std::nullopt
                            : band_of(retry, chain, gap, evidence.allowance);
      if (band) shown.low = band->low;
      if (band && band->high != forever) shown.high = band->high;
    }
  });
  return gaps;
}

std::optional<LoadFigures> load_figures(const History& history) {
  double calls = 0;
  LoadFigures figures;
  bool always_recovered = true;
  for (const auto& run : history.runs) {
    if (run.calls.size() < 2) return std::nullopt;
    calls += static_cast<double>(run.calls.size());
    figures.availability += static_cast<double>(
        std::ssize(run.calls) - std::ranges::count(run.calls, Outcome::failure, &Call::outcome));
    figures.requests_per_call += static_cast<double>(run.exchanges.size());
    const auto recovery =
        AfterOutage(run, history.learnt.reference.get(), history.allowance).time_to_recover();
    always_recovered = always_recovered && recovery;
    figures.time_to_recover = always_recovered ? std::max(figures.time_to_recover, recovery) : std::nullopt;
  }
  if (calls == 0) return std::nullopt;
  figures.availability /= calls;
  figures.requests_per_call /= calls;
  return figures;
}

}  // namespace

Questions judge(ScenarioResult& result, const Expectations& expect) {
  const Evidence evidence(result.history, expect);
  Questions questions;
  result.checks.reserve(all_checks().size());
  std::map<std::string_view, FailedCalls> failed;
  for (const Check* check : all_checks()) failed[check->id] = run_check(*check, evidence, result, questions);
  mark_consequences(result.checks, failed);
  note_unsure_retries(evidence, result, questions);
  result.gaps = gaps_in(evidence);
  result.load = load_figures(result.history);
  return questions;
}

bool ends_as_reference(const History& history, Questions& questions) {
  const Expectations none;
  const Evidence evidence(history, none);
  return std::ranges::all_of(std::span(evidence.work).subspan(1), [&](const CallWork& work) {
    if (!work.ended_in(Outcome::success) || !work.is_comparable()) return false;
    // A mock model answers every prompt alike, and a real one would not.
    const auto changes_result = [&](const Operation& operation) {
      return (!operation.effects.empty() || operation.request->detail.request.asks_model) &&
             !work.counts_of(operation.identity().content);
    };
    return std::ranges::none_of(work.operations, changes_result) &&
           EndState(work, questions).is_as_in_reference();
  });
}

}  // namespace brownout
