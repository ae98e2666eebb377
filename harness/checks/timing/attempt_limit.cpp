#include <algorithm>

#include <fmt/format.h>

#include "harness/checks/check.hpp"

namespace brownout {
namespace {

void judge_attempt_limit(const Evidence& evidence, Tally& tally) {
  int most = 0;
  each_chain(evidence, [&](const RunEvidence& run, const Chain& chain) {
    const auto limit = evidence.expect.policy_for(chain.first()).retry.attempts;
    if (!limit || !tally.can_follow(chain)) return;
    if (chain.obscured && chain.own_attempts <= *limit) return tally.cannot_judge(attempts_are_hidden);
    if (chain.own_attempts < 2) return;
    tally.judged();
    most = std::max(most, chain.own_attempts);
    if (chain.own_attempts <= *limit) return;
    tally.fail({{fmt::format("{} was tried {} times", describe(chain.first()), chain.own_attempts),
                 fmt::format("at most {}", *limit)},
                run.number,
                chain.first().call,
                chain.ids()});
  });
  tally.conclude(fmt::format("the longest chain had {} attempts", most),
                 "no limit is declared, or nothing was retried");
}

}  // namespace

const Check checks::attempt_limit{
    .id = "attempt_limit",
    .dimension = Dimension::timing,
    .title = "Attempts stay within their limit",
    .why = "Retry loops inside one another multiply, and turn a small outage into a flood.",
    .fix =
        "retry in one layer only (an SDK has retries of its own), and count the first attempt too. If these "
        "are equal requests from parallel workers, tell them apart with a `ref`.",
    .judge = judge_attempt_limit};

}  // namespace brownout
