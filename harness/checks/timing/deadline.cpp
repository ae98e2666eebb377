#include <algorithm>

#include <fmt/format.h>

#include "harness/checks/check.hpp"

namespace brownout {
namespace {

/// On the wire a timeout is rounded, by some libraries to three digits, and may be reused while it is close.
bool is_beyond(Duration stated, Duration deadline, Duration start, Duration allowance) {
  return stated > deadline + (deadline - start) / 20 + allowance;
}

/// A stack that numbers its own retries owes them all the deadline of the first attempt.
std::optional<Violation> moved_by_stack(const Chain& chain, Duration allowance, Tally& tally) {
  const Exchange* first = nullptr;
  for (const Exchange* attempt : chain.attempts) {
    if (!attempt->attempts_by_stack()) continue;
    if (attempt->attempts_by_stack() == 0) first = attempt;
    if (!first || first == attempt || !first->stated_deadline()) continue;
    tally.judged();
    const auto stated = attempt->stated_deadline();
    if (stated && !is_beyond(*stated, *first->stated_deadline(), first->start, allowance)) continue;
    return Violation{
        .message = {fmt::format("a retry of {} had {}", describe(*attempt),
                                stated ? fmt::format("a deadline {} later than the first attempt's",
                                                     format_duration(*stated - *first->stated_deadline()))
                                       : "no deadline"),
                    "one deadline for all attempts"},
        .exchanges = {first->id, attempt->id}};
  }
  return std::nullopt;
}

std::optional<Violation> beyond_declared(const Chain& chain, Duration limit, Duration allowance) {
  Duration start = chain.first().start;
  int restarts = chain.first().detail.restarts;
  for (const Exchange* attempt : chain.attempts) {
    if (std::exchange(restarts, attempt->detail.restarts) != attempt->detail.restarts) start = attempt->start;
    const std::string expected = fmt::format("one deadline of {} over all attempts", format_duration(limit));
    const auto seen = [&](const std::string& what) {
      return Violation{.message = {describe(*attempt) + what, expected}, .exchanges = chain.ids()};
    };
    if (attempt->end > start + limit + allowance)
      return seen(
          fmt::format(" was still going {} after its first attempt", format_duration(attempt->end - start)));
    if (!attempt->can_state_deadline()) continue;
    const auto stated = attempt->stated_deadline();
    if (!stated) return seen(" stated no deadline");
    if (is_beyond(*stated, start + limit, start, allowance))
      return seen(
          fmt::format(" stated a deadline {} after its first attempt", format_duration(*stated - start)));
  }
  return std::nullopt;
}

void judge_deadline(const Evidence& evidence, Tally& tally) {
  each_chain(evidence, [&](const RunEvidence& run, const Chain& chain) {
    const auto limit = evidence.expect.policy_for(chain.first()).deadline;
    if ((!limit && !chain.first().can_state_deadline()) || !tally.can_follow(run, chain, limit.has_value()))
      return;
    // Of equal requests, it is unknown which one a retry belongs to.
    if (chain.ambiguous) return;
    auto seen = moved_by_stack(chain, evidence.allowance, tally);
    if (limit && !seen) seen = beyond_declared(chain, *limit, evidence.allowance);
    if (limit && (chain.first().can_state_deadline() || chain.first().failed)) tally.judged();
    if (!seen) return;
    seen->run = run.number;
    seen->call = chain.first().call;
    tally.fail(std::move(*seen));
  });
  tally.conclude("the attempts of each request kept to one deadline",
                 "no deadline is declared, and no request was retried under one that it stated");
}

}  // namespace

const Check checks::deadline{
    .id = "deadline",
    .dimension = Dimension::timing,
    .trusts_chains = true,
    .measures_time = true,

    .title = "One deadline covers all attempts",
    .why = "If each attempt gets the whole time anew, the retries go on long after the caller has given up.",
    .fix =
        {.title = "Gives each attempt a new deadline",
         .program =
             "set the deadline once, before the first attempt, and give each attempt the time that is left."},
    .judge = judge_deadline};

}  // namespace brownout
