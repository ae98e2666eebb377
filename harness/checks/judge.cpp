#include "harness/checks/judge.hpp"

#include <algorithm>

#include "harness/checks/check.hpp"
#include "harness/checks/schedule.hpp"

namespace brownout {
namespace {

CheckResult run_check(const Check& check, const Evidence& evidence, std::vector<LedgerMark>& marks) {
  Tally tally;
  if (std::ranges::count(evidence.expect.skip, check.id) > 0) {
    tally.conclude("", "the scenario skips it");
  } else {
    check.judge(evidence, tally);
  }
  marks.insert(marks.end(), tally.marks.begin(), tally.marks.end());
  Violation& found = tally.finding;
  const bool failed = tally.status == Status::fail;
  return {.id = std::string(check.id),
          .dimension = check.dimension,
          .status = tally.status,
          .critical = check.critical,
          .title = std::string(check.title),
          .message = std::move(found.message),
          .why = std::string(failed ? check.why : ""),
          .fix = std::string(!failed             ? ""
                             : found.fix.empty() ? check.fix
                                                 : found.fix),
          .run = found.run,
          .call = found.call,
          .exchanges = std::move(found.exchanges)};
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
  for (const Check* check : all_checks()) result.checks.push_back(run_check(*check, evidence, result.marks));
  result.gaps = gaps_in(evidence);
  result.load = load_figures(result.history);
}

}  // namespace brownout
