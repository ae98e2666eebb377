#include "harness/checks/judge.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "harness/checks/check.hpp"
#include "harness/checks/timing/schedule.hpp"

namespace brownout {
namespace {

bool is_incomplete(const Run& run) {
  return run.cut_short || std::ranges::count(run.calls, CallEnding::real_time_limit, &Call::ending) > 0;
}

bool works_after_replying(const Run& run) {
  const auto is_late = [&](const Exchange& one) {
    return one.call != 0 && one.end > run.calls[one.call - 1].end;
  };
  return std::ranges::any_of(run.calls, &Call::accepted) || std::ranges::any_of(run.exchanges, is_late);
}

void add_warnings(const Check& check, const Tally& tally, const Evidence& evidence,
                  std::vector<std::string>& warnings) {
  constexpr std::string_view background =
      "the service works on after it replies. Make load.settle longer than its longest wait, and give its "
      "routes a `ref` that holds the call's {{unique}}";
  if (!check.critical) return;
  // A pass should not look like more than it is.
  if (tally.status == Status::skip && tally.obstacle == attempts_are_hidden) {
    warnings.push_back(
        fmt::format("`{}` was skipped, since {}. To judge this, set expect.outcome or expect.effects",
                    check.id, tally.obstacle));
  }
  if (tally.status == Status::fail && check.finds_omissions && evidence.history.of_service &&
      std::ranges::any_of(evidence.history.runs, works_after_replying) &&
      std::ranges::count(warnings, background) == 0)
    warnings.emplace_back(background);
}

CheckResult result_of(const Check& check, const Tally& tally) {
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
  result.seen = found.message.seen;
  result.why = check.why;
  result.fix = found.fix.empty() ? check.fix : found.fix;
  return result;
}

void run_check(const Check& check, const Evidence& evidence, ScenarioResult& result) {
  Tally tally;
  if (std::ranges::count(evidence.expect.skip, check.id) > 0) {
    tally.conclude("", "the scenario skips it");
  } else {
    check.judge(evidence, tally);
  }
  // What it missed in a history that was cut short may have been there.
  if (tally.status == Status::fail && check.finds_omissions &&
      std::ranges::any_of(evidence.history.runs, is_incomplete))
    tally.status = Status::inconclusive;
  result.marks.insert(result.marks.end(), tally.marks.begin(), tally.marks.end());
  result.checks.push_back(result_of(check, tally));
  add_warnings(check, tally, evidence, result.warnings);
}

std::vector<GapResult> gaps_in(const Evidence& evidence) {
  std::vector<GapResult> gaps;
  each_chain(evidence, [&](const RunEvidence& run, const Chain& chain) {
    const ExpectedRetry& retry = evidence.expect.policy_for(chain.first()).retry;
    for (const Gap& gap : chain.gaps) {
      GapResult& shown =
          gaps.emplace_back(GapResult{run.number, gap.after->id, gap.latest_place + 1, gap.length});
      shown.hinted = gap.hinted;
      const auto band = chain.obscured ? std::nullopt : band_of(retry, chain, gap, evidence.allowance);
      if (band) shown.low = band->low;
      if (band && band->high != forever) shown.high = band->high;
    }
  });
  return gaps;
}

std::optional<Duration> time_to_recover(const Run& run) {
  std::optional<Duration> over;
  for (const auto& exchange : run.exchanges) {
    if (!exchange.fault.empty()) over = std::max(over.value_or(exchange.start), exchange.start);
  }
  for (const auto& window : run.windows) over = std::max(over.value_or(window.until), window.until);
  std::optional<Duration> soonest;
  for (const auto& call : run.calls) {
    if (over && call.outcome == Outcome::success && call.end >= *over)
      soonest = std::min(soonest.value_or(forever), call.end - *over);
  }
  return soonest;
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
    const auto recovery = time_to_recover(run);
    always_recovered = always_recovered && recovery;
    figures.time_to_recover = always_recovered ? std::max(figures.time_to_recover, recovery) : std::nullopt;
  }
  if (calls == 0) return std::nullopt;
  figures.availability /= calls;
  figures.requests_per_call /= calls;
  return figures;
}

}  // namespace

void judge(ScenarioResult& result, const Expectations& expect) {
  const Evidence evidence(result.history, expect);
  result.checks.reserve(all_checks().size());
  for (const Check* check : all_checks()) run_check(*check, evidence, result);
  result.gaps = gaps_in(evidence);
  result.load = load_figures(result.history);
}

}  // namespace brownout
