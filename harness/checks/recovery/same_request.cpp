#include <algorithm>

#include <fmt/format.h>

#include "harness/checks/check.hpp"

namespace brownout {
namespace {

void judge_same_request(const Evidence& evidence, Tally& tally) {
  each_chain(evidence, [&](const RunEvidence& run, const Chain& chain) {
    const Exchange& first = chain.first();
    if (first.body_bytes == 0 || !tally.can_follow(run, chain) || chain.attempts.size() < 2) return;
    tally.judged();
    const auto lost = std::ranges::find_if(chain.attempts, &Exchange::lost_body);
    if (lost == chain.attempts.end()) return;
    tally.fail({{fmt::format("a retry of {} had a body of {}; the first attempt had {}", describe(first),
                             counted((*lost)->body_bytes, "byte"), first.body_bytes)},
                run.number,
                first.call,
                {first.id, (*lost)->id}});
  });
  tally.conclude("every retry had its whole body", "no request with a body was retried");
}

}  // namespace

const Check checks::same_request{
    .id = "same_request",
    .dimension = Dimension::recovery,
    .trusts_chains = true,
    .title = "A retry sends the whole body again",
    .why = "A stream that the first attempt used up is sent empty, and the upstream may accept that.",
    .fix = {"Retries without the body",
            "keep the body as bytes, or rewind or reopen its stream before each attempt."},
    .judge = judge_same_request};

}  // namespace brownout
