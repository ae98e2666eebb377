#include <algorithm>

#include <fmt/format.h>

#include "harness/checks/causes.hpp"
#include "harness/checks/check.hpp"
#include "harness/checks/protocol_advice.hpp"

namespace brownout {
namespace {

constexpr Advice endless_loop{"Retries without end",
                              "bound every loop that repeats a request (retries, token renewals, redirects "
                              "and restarts), and stop background work when the call has failed."};

/// Of the requests that were still held at its end, the one that met a fault, or else the oldest.
const Chain* hung_chain(const RunEvidence& run, int call) {
  const Chain* hung = nullptr;
  for (const Chain* chain : run.chains_in_call[call]) {
    if (chain->end() >= run.call(call)->end &&
        (!hung || (hung->last().fault.empty() && !chain->last().fault.empty())))
      hung = chain;
  }
  return hung;
}

/// Where nothing hung, a heartbeat may have come after the request that met the trouble.
std::vector<int> last_trouble(const RunEvidence& run, int call) {
  const auto& chains = run.chains_in_call[call];
  if (const Chain* hung = hung_chain(run, call)) return hung->ids();
  const auto rank = [](const Chain* chain) { return std::pair(chain->first().failed, chain->last().id); };
  return chains.empty() ? std::vector<int>{} : std::ranges::max(chains, {}, rank)->ids();
}

Advice advice_at_time_limit(const RunEvidence& run, int call) {
  if (const Chain* hung = hung_chain(run, call)) {
    if (hung->attempts.size() > 1 && hung->first().ending == Ending::client_left) return endless_loop;
    return hung->last().stated_deadline() ? Advice{} : advice_for(hung->last()).no_deadline;
  }
  if (suffers_from_earlier_call(run, call)) return causes::stays_broken;
  const auto& chains = run.chains_in_call[call];
  const Call& ended = *run.call(call);
  const auto is_recent = [&](const Chain* chain) {
    return chain->end() > ended.end - (ended.end - ended.start) * 9 / 10;
  };
  if (std::ranges::any_of(chains, is_recent)) return endless_loop;
  return {"Never ends after a fault, and sends nothing more",
          "end the call on every path: pass a worker's error on to whoever waits for it, stop background "
          "work, and cap each wait."};
}

int idle_turns_in(const RunEvidence& run, int call) {
  const auto& chains = run.chains_in_call[call];
  return chains.empty() ? 0 : chains.back()->last().detail.idle_turns;
}

int first_idle_turn(const RunEvidence& run, int call) {
  const auto follows_one = [&](const Exchange& one) { return one.call == call && one.detail.idle_turns > 0; };
  return std::ranges::find_if(run.run.exchanges, follows_one)->detail.after_turn;
}

void judge_finishes(const Evidence& evidence, Tally& tally) {
  // A framework that is slow over a long conversation may come to another limit first.
  constexpr int many_turns = 200;
  bool has_calls = false;
  each_call(evidence, [&](const RunEvidence& run, const Call& call, int number) {
    has_calls = true;
    if (call.ended_by_fault() || call.ending == CallEnding::over_budget) return;
    tally.judged();
    if (call.ending == CallEnding::finished) return;
    Violation seen{.run = run.number,
                   .call = number,
                   .exchanges = last_trouble(run, number),
                   .routes = troubled_routes(run, number)};
    if (const int turns = idle_turns_in(run, number); call.stopped() && turns >= many_turns) {
      seen.message = {
          fmt::format("the call was stopped after {} turns of its model that got it no further", turns),
          "it to limit the turns"};
      seen.exchanges = {first_idle_turn(run, number)};
      seen.fix = {"Asks the model again without end",
                  "limit the turns of a conversation to a few dozen, with those that mend a call or continue "
                  "an answer, and fail when the limit is reached."};
      return tally.fail(std::move(seen));
    }
    if (call.ending == CallEnding::real_time_limit) {
      seen.message.seen =
          "the call was stopped after two minutes of real time. Set time_limit or --time-limit to say how "
          "long it may take";
      return tally.doubt(std::move(seen));
    }
    if (call.ending == CallEnding::crashed) {
      seen.message = {fmt::format("the subject crashed: {}", call.detail), "it to handle the fault"};
      seen.fix = {"Crashes on a fault",
                  "catch the error, say what went wrong, and end the call as a failure."};
    } else if (call.ending == CallEnding::request_limit) {
      seen.message = {
          "the call was stopped after a hundred times the requests of its reference, and a thousand at least",
          "it to give up"};
      seen.fix = endless_loop;
    } else if (call.polled) {
      seen.message = {fmt::format("after {}, the service had reported the work neither as done nor as failed",
                                  format_duration(call.end - call.start)),
                      "it to come to an end"};
      seen.fix = {
          "Never ends the work that it accepted",
          "store accepted work before answering, take it up again after a restart, and mark it as failed on "
          "any error.",
          "", "If it does report an end, change `succeeded_when` or `failed_when`."};
    } else {
      seen.message.seen = fmt::format("the call was still going at its time limit of {}",
                                      format_duration(call.end - call.start));
      seen.fix = advice_at_time_limit(run, number);
    }
    tally.fail(std::move(seen));
  });
  tally.conclude(fmt::format("{} ended without help", counted(tally.judged_count(), "call")),
                 has_calls ? "a crash fault or a cap ended every call" : no_calls);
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
    .fix = {.title = "Waits for ever when no reply comes",
            .program =
                "give each attempt a timeout that covers the whole reply, and bound the number of attempts."},
    .judge = judge_finishes};

}  // namespace brownout
