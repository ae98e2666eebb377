#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "harness/checks/causes.hpp"
#include "harness/checks/check.hpp"

namespace brownout {
namespace {

std::string wanted_outcomes(const Expectations& expect) {
  std::vector<std::string_view> names;
  names.reserve(expect.outcomes.size());
  for (const auto outcome : expect.outcomes) names.push_back(name_of(outcome));
  return fmt::format("{}", fmt::join(names, " or "));
}

/// No request of the call was seen to fail for good.
Advice advice_without_failure(const RunEvidence& run, int call) {
  if (std::ranges::any_of(run.run.windows, &FaultWindow::hides_attempts)) return {};
  if (suffers_from_earlier_call(run, call)) return causes::stays_broken;
  return {.title = "Fails although its requests were answered",
          .program =
              "see its output for why. After a retry that worked, forget the error and what the failed "
              "attempt gathered.",
          .scenario = "If failing is right here, set expect.outcome."};
}

Advice advice_for_failure(const Chain& failed) {
  if (failed.last().status / 100 == 3) return causes::ignores_redirect;
  if (failed.last().symptom == Symptom::bad_call)
    return {.title = "Gives up on a tool call that it cannot run",
            .program = "send the error back to the model as the tool's result, and let it try again.",
            .scenario = "If failing is right here, set expect.outcome."};
  if (failed.last().permanent)
    return {.title = "Fails on an error that no retry can cure",
            .program = "handle this answer, or ask in another way: the same request will get it again.",
            .scenario = "If failing is right here, set expect.outcome."};
  if (failed.own_attempts < 2) return {};
  return {.title = "Gives up before the trouble is over",
          .program = "allow more attempts or longer waits, or fall back on something else.",
          .scenario = "If giving up is right here, set expect.outcome.",
          .skip_if = "a caller of this program does the retrying"};
}

Advice advice_for_outcome(const Evidence& evidence, const RunEvidence& run, int number, const Chain* failed) {
  const Call& call = *run.call(number);
  if (call.accepted)
    return {.title = "Accepts work that it cannot do",
            .program = "answer with an error when the work cannot be accepted.",
            .scenario = "If the work fails only after the 202, add `poll` to [subject]."};
  if (call.ended_by_fault())
    return {.title = "Loses its work when it is killed",
            .program = "keep a journal in STATE_DIR, and go on from it when started again.",
            .scenario = "Then add restart = true to [subject]; if nothing restarts it, set expect.outcome."};
  if (call.outcome != Outcome::failure)
    return {.title = "Reports another outcome than the expected one",
            .program = "report a failure as one, and a fallback's answer as degraded.",
            .scenario = "If this outcome is right here, change expect.outcome."};
  if (call.crashes > 0)
    return {.title = "Gives up when it is started again",
            .program =
                "when started again, finish the work that the journal shows as begun, under the same keys.",
            .scenario = "If undoing it and failing is right here, set expect.outcome."};
  if (fallback_lost_tools(evidence.work_of(run)[number])) return causes::loses_tools;
  if (!failed) return advice_without_failure(run, number);
  const auto is_on_dead_connection = [&](const Exchange* attempt) {
    return attempt->stream && attempt->symptom == Symptom::hang &&
           attempt->connection == failed->first().connection;
  };
  if (failed->attempts.size() > 1 && std::ranges::all_of(failed->attempts, is_on_dead_connection))
    return {.title = "Retries on a dead connection",
            .program =
                "every attempt waited on one connection. Turn on keepalive pings, or connect anew after a "
                "timeout.",
            .scenario = "If giving up is right here, set expect.outcome."};
  const std::string& route = failed->first().route;
  if (evidence.routes[route].optional)
    return {.title = "Fails over a request that it can do without",
            .program = "go on when this request fails: its route is optional.",
            .route = "If the call needs it, take optional = true off the route."};
  if (!evidence.routes.fallbacks_of(route).empty())
    return {.title = "Does not try its fallback",
            .program = "try the fallback when this route stays down.",
            .route = "If it has none, take `fallback_for` off the other route."};
  return advice_for_failure(*failed);
}

Violation ended_otherwise(const Evidence& evidence, const RunEvidence& run, const Call& call, int number) {
  const auto& chains = run.chains_in_call[number];
  const auto failed = std::ranges::find_if(chains, [](const Chain* chain) { return !chain->answered; });
  return {.message = {fmt::format("{}{}", name_of(call.outcome),
                                  call.detail.empty() ? "" : " (" + call.detail + ")")},
          .run = run.number,
          .call = number,
          .exchanges =
              chains.empty() ? std::vector<int>{} : (failed == chains.end() ? chains.back() : *failed)->ids(),
          .fix = advice_for_outcome(evidence, run, number, failed == chains.end() ? nullptr : *failed),
          .routes = troubled_routes(run, number)};
}

std::string call_named(const Evidence& evidence, const Violation& ended) {
  if (evidence.runs.size() == 1) return fmt::format("Call {}", ended.call);
  const bool is_alone = evidence.runs[ended.run - 1].run.calls.size() == 1;
  return is_alone ? fmt::format("Run {}", ended.run)
                  : fmt::format("Call {} of run {}", ended.call, ended.run);
}

/// That is all that an audit asks. The program may still report that a call of a tool went wrong.
bool went_on_after_bad_call(const RunEvidence& run, int call) {
  const Exchange* struck = run.first_struck();
  return struck && struck->symptom == Symptom::bad_call &&
         std::ranges::any_of(run.chains_in_call[call], [&](const Chain* chain) {
           const Exchange& last = chain->last();
           return last.id > struck->id && last.detail.turn && last.detail.turn->is_last && !last.failed;
         });
}

void judge_outcome(const Evidence& evidence, Tally& tally) {
  const Expectations& expect = evidence.expect;
  if (expect.outcomes.empty()) return tally.conclude("", "any outcome is accepted");
  std::vector<Violation> wrong;
  each_call(evidence, [&](const RunEvidence& run, const Call& call, int number) {
    if (call.ending == CallEnding::hung_up) return;
    if (call.ending == CallEnding::real_time_limit) {
      return tally.doubt({{"the call was stopped before it had an outcome"}, run.number, number}, true);
    }
    if (expect.author != Author::user && call.outcome == Outcome::failure &&
        went_on_after_bad_call(run, number))
      return;
    tally.judged();
    if (std::ranges::count(expect.outcomes, call.outcome) == 0)
      wrong.push_back(ended_otherwise(evidence, run, call, number));
  });
  const int calls = tally.judged_count();
  const int right = calls - static_cast<int>(wrong.size());
  const auto seen =
      fmt::format("{} of {} ended in {}", right, counted(calls, "call"), wanted_outcomes(expect));
  // The margin keeps 0.7 of 10 from being more than 7.
  if (right < expect.min_rate * calls - 1e-9) {
    for (Violation& one : wrong) {
      const std::string& ended = one.message.seen;
      one.message =
          calls == 1 ? CheckMessage{"the call ended in " + ended, wanted_outcomes(expect)}
                     : CheckMessage{seen, fmt::format("at least {:g}%. {} ended in {}", expect.min_rate * 100,
                                                      call_named(evidence, one), ended)};
      tally.fail(std::move(one));
    }
    // The message counts them already.
    tally.failures = 1;
  }
  if (expect.names_outcome) tally.doubt_without_calls();
  tally.conclude(seen,
                 evidence.work.size() > evidence.runs.size() ? "no call had an outcome to judge" : no_calls);
}

}  // namespace

const Check checks::outcome{.id = "outcome",
                            .dimension = Dimension::recovery,
                            .policy_unless = is_users_scenario,
                            .traits = {.decisive = true, .about_call = true},
                            .title = "Calls end as the scenario expects",
                            .why =
                                "A fault that the client should have ridden out reached its user, or one "
                                "that it should have reported did not.",
                            .fix = {.title = "Does not retry a transient error",
                                    .program = "retry transient errors, with a timeout on each attempt.",
                                    .scenario = "If giving up is right here, set expect.outcome.",
                                    .skip_if = "a caller of this program does the retrying"},
                            .judge = judge_outcome};

}  // namespace brownout
