#include <algorithm>

#include <fmt/format.h>

#include "harness/checks/check.hpp"
#include "harness/checks/protocol_advice.hpp"

namespace brownout {
namespace {

void judge_stops_on_permanent(const Evidence& evidence, Tally& tally) {
  each_chain(evidence, [&](const RunEvidence& run, const Chain& chain) {
    if (!std::ranges::any_of(chain.attempts, &Exchange::permanent) || !tally.can_follow(run, chain)) return;
    tally.judged();
    for (const Gap& gap : chain.gaps) {
      if (!gap.before->permanent) continue;
      return tally.fail(
          {{fmt::format("{} got {}, which is permanent, and was sent again, {} in all", describe(*gap.before),
                        status_of(*gap.before), counted(chain.attempts.size(), "time")),
            "it to stop"},
           run.number,
           chain.first().call,
           chain.ids(),
           advice_for(*gap.before).retried_permanent_error});
    }
  });
  tally.conclude("no permanent error was retried", "no permanent error was injected");
}

}  // namespace

const Check checks::stops_on_permanent{
    .id = "stops_on_permanent",
    .dimension = Dimension::recovery,
    .policy_unless = never,
    .trusts_chains = true,
    .title = "Permanent errors are not retried",
    .why =
        "The same request gets the same refusal, so a retry only delays the error, and can lock an account.",
    .fix = {.title = "Retries an error that no retry can cure",
            .program = "retry only 408, 409, 421, 425, 429, 5xx, timeouts, broken connections and errors "
                       "that ask for a retry; stop when an error says that a quota is spent.",
            .scenario =
                "If this API means that error as a transient one, set permanent = false on its fault.",
            .skip_if = "this API means that error as a transient one"},
    .judge = judge_stops_on_permanent};

}  // namespace brownout
