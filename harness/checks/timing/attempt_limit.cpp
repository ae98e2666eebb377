#include <algorithm>

#include <fmt/format.h>

#include "harness/checks/check.hpp"

namespace brownout {
namespace {

void judge_attempt_limit(const Evidence& evidence, Tally& tally) {
  int most = 0;
  each_chain(evidence, [&](const RunEvidence& run, const Chain& chain) {
    const ExpectedPolicy& policy = evidence.expect.policy_for(chain.first());
    const auto limit = policy.retry.attempts;
    if (!limit || !tally.can_follow(run, chain, policy.declared)) return;
    if (chain.met_refusal && chain.own_attempts <= *limit)
      return tally.doubt(attempts_are_hidden(run, "attempt_limit"), policy.declared);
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
    .trusts_chains = true,
    .title = "Attempts stay within their limit",
    .why = "Retry loops inside one another multiply, and turn a small outage into a flood.",
    .fix = {.title = "Retries too often",
            .program =
                "retry in one layer only (an SDK has retries of its own), and count the first attempt too."},
    .judge = judge_attempt_limit};

}  // namespace brownout
