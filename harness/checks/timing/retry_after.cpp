#include <algorithm>

#include <fmt/format.h>

#include "harness/checks/check.hpp"
#include "harness/checks/protocol_advice.hpp"

namespace brownout {
namespace {

void judge_retry_after(const Evidence& evidence, Tally& tally) {
  each_chain(evidence, [&](const RunEvidence& run, const Chain& chain) {
    const auto has_hint = [](const Exchange* attempt) { return attempt->retry_at.has_value(); };
    if (std::ranges::none_of(chain.attempts, has_hint) || !tally.can_follow(run, chain)) return;
    // The hint may have gone to a hedge, and not to the attempt that ended last.
    auto attempt = chain.attempts.begin();
    for (const Gap& gap : chain.gaps) {
      const Exchange* told = nullptr;
      for (; *attempt != gap.after; ++attempt) {
        const bool heard = (*attempt)->retry_at && (*attempt)->end <= gap.after->start;
        if (heard && (!told || (*attempt)->retry_at > told->retry_at)) told = *attempt;
      }
      if (!told || told->detail.restarts != gap.after->detail.restarts) continue;
      tally.judged();
      if (gap.after->start >= *told->retry_at - evidence.allowance) continue;
      return tally.fail({{fmt::format("retried after {}; the reply asked for {}",
                                      format_duration(gap.after->start - told->end),
                                      format_duration(*told->retry_at - told->end))},
                         run.number,
                         told->call,
                         {told->id, gap.after->id},
                         gap.after->attempts_by_stack() > 0 ? advice_for(*told).hint_ignored_by_stack
                                                            : advice_for(*told).ignored_hint});
    }
  });
  tally.conclude(
      fmt::format("{} waited as long as asked", tally.judged_count() == 1 ? "the retry" : "each retry"),
      "no retry followed a hint");
}

}  // namespace

const Check checks::retry_after{
    .id = "retry_after",
    .dimension = Dimension::timing,
    .policy_unless = never,
    .traits = {.waits = JudgedWaits::hinted},
    .trusts_chains = true,
    .measures_time = true,
    .title = "Retry-After is obeyed",
    .why = "A retry before the time that the upstream named is refused again, and may prolong the ban.",
    .fix = {.title = "Retries sooner than Retry-After allows",
            .program = "wait at least as long as the reply says, or give up. Retry-After may be seconds or a "
                       "date, and some APIs send RateLimit-Reset in its place."},
    .judge = judge_retry_after};

}  // namespace brownout
