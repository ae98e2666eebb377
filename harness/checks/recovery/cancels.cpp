#include <algorithm>

#include <fmt/format.h>

#include "harness/checks/check.hpp"

namespace brownout {
namespace {

constexpr Duration time_to_notice = std::chrono::seconds{2};

/// To see a write through is sound, since to break it off would leave its fate unknown.
void judge_abandoned(const Evidence& evidence, const RunEvidence& run, int number, Duration left,
                     Tally& tally) {
  const bool was_sent_again = run.call(number)->ending != CallEnding::hung_up;
  for (const Chain* chain : run.chains_in_call[number]) {
    const Exchange& first = chain->first();
    const Exchange& last = was_sent_again ? first : chain->last();
    if (first.start > left || last.end < left || first.may_change_server() || first.is_bytes()) continue;
    tally.judged();
    if (last.end <= left + time_to_notice + evidence.allowance) continue;
    const bool never_stopped = last.ending == Ending::open;
    const auto seen = fmt::format(
        "after its caller had hung up, the service {} {}", never_stopped ? "never gave up" : "went on with",
        describe(first) + (never_stopped ? "" : " for " + format_duration(last.end - left)));
    // Many a framework never tells its handlers. Then a timeout at least bounds the waste.
    if (!never_stopped && !is_users_scenario(evidence.expect)) {
      tally.warning = seen;
    } else {
      tally.fail(
          {{seen, "it to stop within " + format_duration(time_to_notice)}, run.number, number, chain->ids()});
    }
  }
}

void judge_cancels(const Evidence& evidence, Tally& tally) {
  each_call(evidence, [&](const RunEvidence& run, const Call& call, int number) {
    for (const CallRequest& request : call.requests) {
      if (request.was_abandoned) judge_abandoned(evidence, run, number, request.end, tally);
    }
  });
  tally.conclude("no read was left open for a caller who had gone", "no caller hung up during a read");
}

}  // namespace

const Check checks::cancels{
    .id = "cancels",
    .dimension = Dimension::recovery,
    .title = "Work stops when its caller has gone",
    .why = "Callers leave when an upstream is slow, and what they leave behind keeps it slow.",
    .fix = {.title = "Keeps working for a caller who has gone",
            .program = "when the caller's connection closes, abort the requests that were made for it.",
            .skip_if = "others use the answer, as from a cache"},
    .judge = judge_cancels};

}  // namespace brownout
