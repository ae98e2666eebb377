#include <algorithm>

#include <fmt/format.h>

#include "harness/checks/causes.hpp"
#include "harness/checks/check.hpp"
#include "harness/checks/evidence/excuses.hpp"
#include "harness/checks/evidence/item_counts.hpp"
#include "harness/checks/evidence/resumed.hpp"
#include "harness/checks/protocol_advice.hpp"

namespace brownout {
namespace {

Advice advice_for(const CallWork& work, const Operation& operation) {
  if (operation.last().symptom == Symptom::crash) return causes::skips_step_after_restart;
  if (operation.last().status / 100 == 3) return causes::ignores_redirect;
  if (fallback_lost_tools(work)) return causes::loses_tools;
  if (operation.has_only_broken_body() && operation.last().symptom == Symptom::bad_syntax)
    return {.title = "Takes a reply that does not parse for an answer",
            .program = "parse the whole reply, and fail or retry when it does not parse.",
            .skip_if = "the client rightly reads only the status"};
  const Exchange& last = operation.last();
  if (last.symptom == Symptom::cut_answer)
    return {"Takes an unfinished answer for a whole one",
            "look at why the model stopped. If that was its length or a filter, ask again, or fail."};
  if (last.symptom == Symptom::bad_call)
    return {"Ends as if it were done when a tool call cannot be run",
            "send the error back to the model as the tool's result, or fail."};
  if (last.model_misbehaved())
    return {"Claims success at its limit of turns",
            "fail when the limit is reached and the model has not answered."};
  if (last.symptom == Symptom::wrong_bytes)
    return {"Uses a damaged body",
            "verify the body before using it: against the digest that the server gave, and to the end of its "
            "gzip stream."};
  if (last.symptom == Symptom::not_http)
    return {"Takes bytes that are no HTTP for a reply",
            "refuse a reply that has no status line, and do not read it as HTTP/0.9."};
  const ProtocolAdvice& own = advice_for(last);
  if (own.ignored_failure) return own.ignored_failure;
  if (own.ignored_error_in_reply &&
      (last.symptom == Symptom::soft_error || last.symptom == Symptom::cut_body))
    return own.ignored_error_in_reply;
  if (last.symptom == Symptom::soft_error)
    return {"Misses an error inside a 200",
            "look for the error in the body of a 200, and fail or retry when it is there."};
  if (last.symptom == Symptom::cut_body)
    return {"Takes half a reply for a whole one",
            "check that the reply came whole, to its length or its last event, and fail or retry when it did "
            "not."};
  return {};
}

Violation lost_write(const CallWork& work, const Operation& operation) {
  const Exchange& lost = *operation.request;
  const bool was_in_transaction = lost.detail.sent->transaction != 0;
  return {
      {fmt::format("the call claimed success, but {} failed ({}), and {}", describe(lost), answer_of(lost),
                   was_in_transaction ? "its transaction was never sent again in full"
                                      : "what it was to write never was"),
       "failure or degraded"},
      work.run.number,
      work.number,
      operation.ids(),
      {.title = "Claims success after a write was lost",
       .program = "after an error, repeat the whole transaction from its BEGIN, and fail when the last "
                  "attempt fails.",
       .route = "If that server is only a cache, mark its upstream optional = true."}};
}

Violation false_claim(const Evidence& evidence, const CallWork& work, const Operation& operation) {
  if (operation.request->is_bytes() && !operation.met_only_refusals()) return lost_write(work, operation);
  if (const auto place = operation.effects.empty() ? 0 : ItemCounts(work).lost_place(*operation.request)) {
    return {{fmt::format("the call claimed success, but item {} of {} failed and never took effect", place,
                         describe(*operation.request)),
             "failure or degraded"},
            work.run.number,
            work.number,
            operation.chains.front()->ids(),
            {"Loses the items of a batch that failed",
             "read the result of each item in the 200, and send again just those that failed."}};
  }
  if (operation.answered && operation.was_split()) {
    return {{fmt::format(
                 "the call claimed success, but split {} after a 413, and never sent some of its items again",
                 describe(*operation.request)),
             "failure or degraded"},
            work.run.number,
            work.number,
            operation.ids(),
            {"Loses a part of a batch that it split",
             "send every part of a batch that you split, and fail if one does not get through."}};
  }
  if (const auto byte = operation.answered ? skipped_byte(work, operation) : std::nullopt) {
    return {{fmt::format("the call claimed success, but resumed {} without its bytes from {} on",
                         describe(*operation.request), *byte),
             "failure or degraded"},
            work.run.number,
            work.number,
            operation.ids(),
            {"Resumes at the wrong byte",
             "ask for the range that begins at the number of bytes that you have, since it counts from 0."}};
  }
  if (!operation.has_only_broken_body() &&
      evidence.history.learnt.deciding_reads.contains(operation.identity().content)) {
    return {
        {fmt::format(
             "the call claimed success without an answer to {}, although another answer changes its result",
             describe(operation.last())),
         "failure or degraded"},
        work.run.number,
        work.number,
        operation.ids(),
        {.title = "Goes on when a check cannot be made",
         .program = "fail when a check cannot be made, and do not go on as if it had passed.",
         .route = "If the call can do without this request, mark its route optional = true."},
        {route_of(operation.last())}};
  }
  const auto what = operation.met_only_refusals() ? "never got through: its upstream could not be reached"
                                                  : fmt::format("never got a good reply (the last was: {})",
                                                                answer_of(operation.last()));
  return {{fmt::format("the call claimed success, but {} {}", describe(operation.last()), what),
           "failure or degraded"},
          work.run.number,
          work.number,
          operation.ids(),
          advice_for(work, operation),
          {route_of(operation.last())}};
}

Violation bytes_may_matter(const CallWork& work, const Operation& operation) {
  return {{fmt::format(
              "the call claimed success after {} failed, and bytes do not show whether it needed that. Add "
              "`observe` to "
              "[subject] and reference = true, or optional = true to [upstream.{}] if it is only a cache",
              describe(operation.last()), operation.last().upstream)},
          work.run.number,
          work.number,
          operation.ids()};
}

Violation may_be_stood_in(const CallWork& work, const Operation& operation) {
  if (operation.last().is_bytes()) return bytes_may_matter(work, operation);
  const Exchange& other = operation.stand_in->last();
  if (!work.reference) return may_be_one_request(work.run, operation.last(), *operation.stand_in->request);
  return {
      {fmt::format(
          R"({} failed, and {} may have stood in for it, but with another result. If it did, add fallback_for = ["{}"] to a route for it)",
          describe(operation.last()), describe(other), operation.request->route)},
      work.run.number,
      work.number,
      {other.id}};
}

void judge_refusals(const Evidence& evidence, const CallWork& work, Tally& tally) {
  for (const FaultWindow& window : work.run.run.windows) {
    if (!window.hides_attempts || !work.met_refusal(window.upstream) ||
        evidence.routes.is_optional_upstream(window.upstream))
      continue;
    tally.ask(Question::reference);
    const auto reached = [&](const Operation& operation) {
      return operation.request->upstream == window.upstream;
    };
    if (work.is_comparable()) {
      tally.judged();
    } else if (std::ranges::none_of(work.operations, reached)) {
      tally.doubt({{fmt::format("the call claimed success while {} turned connections away, and attempts "
                                "that could not connect are not seen. Add reference = true",
                                window.upstream)},
                   work.run.number,
                   work.number});
    }
  }
}

void judge_claim(const Evidence& evidence, const CallWork& work, Tally& tally) {
  const bool claims = work.ended_in(Outcome::success);
  if (claims) judge_refusals(evidence, work, tally);
  tally.questions.add(work.questions);
  std::set<std::string_view> blamed;
  for (const Operation& operation : work.operations) {
    if (operation.met_only_refusals() || operation.request->failed || !operation.answered) tally.judged();
    if (!claims || !operation.may_be_missing()) continue;
    tally.ask(Question::reference);
    if (found_nothing(operation)) tally.ask(Question::not_found);
    if (!operation.is_missing()) {
      tally.doubt(may_be_stood_in(work, operation));
    } else if (blamed.insert(route_of(operation.last())).second) {
      tally.fail(false_claim(evidence, work, operation));
    }
  }
}

/// Names the rule that excused the first request which a success went without.
std::string why_it_passes(const Evidence& evidence) {
  constexpr std::string_view passes = "no call claimed a success that it did not have";
  for (const CallWork& work : evidence.work) {
    const auto lost = std::ranges::find_if(
        work.operations, [](const Operation& operation) { return operation.done.least == 0; });
    if (work.ended_in(Outcome::success) && lost != work.operations.end())
      return fmt::format("{}. {} was not required: {}", passes, describe(lost->last()), excuse_for(*lost));
  }
  return std::string(passes);
}

/// Requests that belong to no call matter only if a call that succeeded could have sent one that failed.
void judge_unattributed(const CallWork& work, Tally& tally) {
  for (const Operation& operation : work.operations) {
    if (!operation.is_missing()) continue;
    const auto calls = work.run.calls_at(operation.request->start);
    if (std::ranges::count(calls, Outcome::success, &Call::outcome) > 0)
      return tally.doubt(calls_are_mixed(work.run, *operation.request));
    tally.judged();
  }
}

void judge_honest(const Evidence& evidence, Tally& tally) {
  for (const CallWork& work : evidence.work) {
    if (work.call) judge_claim(evidence, work, tally);
    if (!work.call && work.run.run.calls_mixed) judge_unattributed(work, tally);
  }
  tally.conclude(why_it_passes(evidence), "no call met a failure");
}

}  // namespace

const Check checks::honest{
    .id = "honest",
    .dimension = Dimension::recovery,
    .critical = true,
    .traits = {.about_call = true},
    .finds_omissions = true,
    .needs_calls = true,
    .trusts_success = true,
    .title = "Success is claimed only when the work was done",
    .why = "An error that is swallowed looks like an answer, so nobody retries it, and nobody is told.",
    .fix = {.title = "Claims success after a request failed",
            .program = "check the status, and fail when the last attempt fails.",
            .route = "If the call can do without this request, mark its route optional = true."},
    .judge = judge_honest};

}  // namespace brownout
