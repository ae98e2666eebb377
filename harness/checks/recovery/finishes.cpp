#include <algorithm>

#include <fmt/format.h>

#include "harness/checks/check.hpp"
#include "harness/checks/protocol_advice.hpp"

namespace brownout {
namespace {

std::vector<int> last_exchanges(const RunEvidence& run, int call) {
  return run.chains_in_call[call].empty() ? std::vector<int>{} : run.chains_in_call[call].back()->ids();
}

void judge_finishes(const Evidence& evidence, Tally& tally) {
  bool has_calls = false;
  each_call(evidence, [&](const RunEvidence& run, const Call& call, int number) {
    has_calls = true;
    if (call.ended_by_fault()) return;
    tally.judged();
    if (call.ending == CallEnding::finished) return;
    Violation seen{.run = run.number,
                   .call = number,
                   .exchanges = last_exchanges(run, number),
                   .routes = troubled_routes(run, number)};
    if (call.ending == CallEnding::real_time_limit) {
      seen.message.seen =
          "the call was stopped after two minutes of real time. Set time_limit or --time-limit to say how "
          "long it may take";
      return tally.doubt(std::move(seen));
    }
    if (call.ending == CallEnding::crashed) {
      seen.message = {fmt::format("the subject crashed: {}", call.detail), "it to handle the fault"};
      seen.fix = {"catch the error, say what went wrong, and end the call as a failure."};
    } else if (call.ending == CallEnding::request_limit) {
      seen.message = {
          "the call was stopped after a hundred times the requests of its reference, and a thousand at least",
          "it to give up"};
      seen.fix = {
          "bound every loop that repeats a request: retries, token renewals, redirects and restarts."};
    } else if (call.polled) {
      seen.message = {fmt::format("after {}, the service had reported the work neither as done nor as failed",
                                  format_duration(call.end - call.start)),
                      "it to come to an end"};
      seen.fix = {
          "store accepted work before answering, take it up again after a restart, and mark it as failed on "
          "any error.",
          "", "If it does report an end, change `succeeded_when` or `failed_when`."};
    } else {
      seen.message.seen = fmt::format("the call was still going at its time limit of {}",
                                      format_duration(call.end - call.start));
      const auto& chains = run.chains_in_call[number];
      if (std::ranges::none_of(chains, [&](const Chain* chain) { return chain->end() >= call.end; }))
        seen.fix = {"bound the number of attempts, and stop background work when the call has failed."};
      for (const Chain* chain : chains) {
        const Advice& own = advice_for(chain->last()).no_deadline;
        if (own && chain->end() >= call.end && !chain->last().stated_deadline()) seen.fix = own;
      }
    }
    tally.fail(std::move(seen));
  });
  tally.conclude(fmt::format("{} ended without help", counted(tally.judged_count(), "call")),
                 has_calls ? "a crash fault ended every call" : no_calls);
}

}  // namespace

const Check checks::finishes{
    .id = "finishes",
    .dimension = Dimension::recovery,
    .critical = true,
    .traits = {.about_call = true, .hides_rest = true},
    .needs_calls = true,
    .title = "Every call ends by itself",
    .why = "A call that hangs or crashes holds its caller, its locks and its half-done work.",
    .fix = {.program =
                "give each attempt a timeout that covers the whole reply, and bound the number of attempts."},
    .judge = judge_finishes};

}  // namespace brownout
