#include <algorithm>

#include <fmt/format.h>

#include "harness/checks/causes.hpp"
#include "harness/checks/check.hpp"
#include "harness/checks/result/compare_effects.hpp"
#include "harness/checks/result/comparison.hpp"
#include "harness/checks/result/file_excerpts.hpp"
#include "harness/checks/result/observed_state.hpp"

namespace brownout {
namespace {

using Weight = Difference::Weight;

/// The evidence is the first chain that met a fault. A cause that the call shows comes before `advice`.
Violation about_run(const Evidence& evidence, const RunEvidence& run, CheckMessage message,
                    const Advice& advice = {}) {
  const Exchange* struck = run.first_struck();
  const Advice of_delivery = cause_in_deliveries(run.run);
  if (!struck) return {std::move(message), run.number, 0, {}, of_delivery ? of_delivery : advice};
  const Advice cause = cause_of_other_result(evidence.work_of(run)[struck->call]);
  const bool explains_more = cause && (!advice || struck->symptom != Symptom::crash);
  return {std::move(message), run.number, struck->call, run.chain_of(*struck).ids(),
          explains_more ? cause : advice};
}

/// The evidence is the first chain that failed, and the writes that the message names.
Violation about_call(const CallWork& work, CheckMessage message, const Exchange* named = nullptr) {
  constexpr std::size_t most_named = 20;
  const auto& chains = work.run.chains_in_call[work.number];
  const auto failed = std::ranges::find_if(chains, [](const Chain* chain) { return chain->first().failed; });
  Violation seen{std::move(message), work.run.number, work.number,
                 failed == chains.end() ? std::vector<int>{} : (*failed)->ids(), cause_of_other_result(work)};
  // A gate knows the failure by the route of its fault.
  seen.routes = {failed == chains.end() ? "" : route_of((*failed)->first())};
  std::set<int> evidence(seen.exchanges.begin(), seen.exchanges.end());
  for (const Chain* chain : chains) {
    const bool is_named = named && chain->first().detail.identity.target == named->detail.identity.target;
    for (const int id : is_named&& evidence.size() < most_named ? chain->ids() : std::vector<int>{})
      evidence.insert(id);
  }
  seen.exchanges.assign(evidence.begin(), evidence.end());
  return seen;
}

void judge_call(const Evidence& evidence, const CallWork& work, const Received& received, Tally& tally) {
  tally.judged();
  if (const auto difference = compare_effects(evidence, work, received))
    return tally.fail(about_call(work, difference->message, difference->write));
  const auto& printed = work.call->printed.text;
  // Output beyond its limit is among the files.
  if (!work.reference_runs[0]->call(work.number)->printed.text) return;
  if (!printed)
    return tally.doubt(about_call(work, {"its output is over 1 MiB, which it is not with no fault"}), true);
  const auto difference = Comparison(*work.reference, received, tally.questions).of_output(work, *printed);
  if (!difference || difference->weight != Weight::sure) return;
  const std::string seen = "the call claimed success, but its output " + difference->what;
  // What a program had not flushed dies with it.
  if (work.call->crashes == 0)
    return tally.fail(about_call(work, {seen, "the data that it prints with no fault"}));
  if (!work.compares_state())
    tally.doubt(
        about_call(
            work,
            {seen + ", which may have been lost in the crash. Print its lasting results with `observe`"}),
        true);
}

Advice advice_for_file(const RunEvidence& run, const Difference& difference) {
  const auto met = [&](Symptom symptom) {
    return std::ranges::count(run.run.exchanges, symptom, &Exchange::symptom) > 0;
  };
  constexpr std::string_view skip_if = "that file may rightly differ";
  if (met(Symptom::wrong_bytes))
    return {.title = "Keeps a damaged download",
            .program =
                "verify a download before it gets its final name: against its digest, and to the end of its "
                "gzip stream.",
            .skip_if = skip_if};
  if (!difference.product || difference.product->lineage != Lineage::copy ||
      difference.kind == Difference::Kind::missing)
    return {};
  return {.title = "Leaves a broken file under its final name",
          .program =
              "write under another name, and rename the file once it is whole. Append only to a 206, and "
              "start again at a 200.",
          .skip_if = skip_if};
}

void judge_files(const Evidence& evidence, const RunEvidence& run, const Received& received, Tally& tally) {
  for (const Run* one : {&run.run, evidence.reference->runs.data()}) {
    if (!one->left.error.empty())
      return tally.doubt({{one->left.error + ", so they were not compared. Let it work on less"}, run.number},
                         true);
  }
  const auto differences = Comparison(*evidence.reference, received, tally.questions).of_files(run.run.left);
  if (differences.empty() || differences.front().weight == Weight::unexplained) return;
  const Difference& first = differences.front();
  const std::string seen = "success was claimed, but " + first.what;
  if (first.weight == Weight::unclear)
    return tally.doubt(
        about_run(evidence, run, {seen + ", and its format is unknown. Print what it holds with `observe`"}),
        !run.run.observed);
  const auto others = std::ranges::count(differences, Weight::sure, &Difference::weight) - 1;
  Violation wrong =
      about_run(evidence, run,
                {others == 0 ? seen : fmt::format("{}, and so with {}", seen, counted(others, "other file")),
                 "the files that it leaves with no fault"},
                advice_for_file(run, first));
  wrong.files = excerpts_of(differences, *evidence.reference);
  tally.fail(std::move(wrong));
}

/// Its tools have then run more often, as they were told to.
bool met_endless_model(const Operation& operation) {
  return operation.request->symptom == Symptom::endless_calls;
}

/// A call that went another way may rightly leave another state.
bool may_leave_other_state(const CallWork& work) {
  return std::ranges::any_of(work.operations, [&](const Operation& operation) {
    const bool is_lost_write =
        operation.request->may_change_server() && !operation.request->is_bytes() && operation.done.least == 0;
    return operation.is_stand_in || met_endless_model(operation) || operation.excused_by(Excuse::absent) ||
           (is_lost_write && operation.excused_by(Excuse::optional_route));
  });
}

void judge_observed(const Evidence& evidence, const RunEvidence& run, Tally& tally) {
  const auto calls = evidence.work_of(run);
  const auto& observed = run.run.observed;
  const auto doubt = [&](std::string why) { tally.doubt({{std::move(why)}, run.number}, true); };
  if (!observed && run.run.observe_error.empty()) return;
  if (!observed) return doubt(run.run.observe_error);
  if (!calls.front().compares_state())
    return doubt(
        "what `observe` printed was not compared: that takes a reference in which every call succeeds. "
        "Behind a proxy, add reference = true");
  const auto& [first, second] = evidence.reference->runs;
  if (trimmed(*observed).empty() && trimmed(*first.observed).empty())
    return doubt(
        "`observe` printed nothing, with the fault or without, and so has shown nothing. Make it print the "
        "state, or a count");
  tally.judged();
  const auto difference = compare_state(*observed, {*first.observed, *second.observed});
  if (!difference) return;
  if (!difference->is_sure) return doubt("`observe` " + difference->what);
  if (std::ranges::any_of(calls, may_leave_other_state))
    return doubt(fmt::format(
        "`observe` {}, after the call had rightly gone another way. Leave out what that may change",
        difference->what));
  tally.fail(about_run(
      evidence, run,
      {"success was claimed, but `observe` " + difference->what, "what it prints with no fault"},
      {.title = "Leaves other data on the server after a fault",
       .program =
           "make each write safe to repeat, as with a unique key and ON CONFLICT, and repeat "
           "one whose fate is unknown: a COMMIT whose answer is lost may have been carried out, or not.",
       .route = "If that part of the state may rightly differ, leave it out of `observe`."}));
}

bool can_be_compared(const CallWork& work) {
  // Where some requests belong to no call, what this one did is not known in full.
  const bool is_whole = !work.run.run.calls_mixed || work.run.chains_in_call[0].empty();
  // A call that was told that something is not there rightly has another result.
  const auto may_differ = [](const Operation& operation) {
    return (operation.may_be_missing() && !operation.is_missing()) || operation.excused_by(Excuse::absent) ||
           met_endless_model(operation);
  };
  return work.ended_in(Outcome::success) && work.is_comparable() && is_whole &&
         std::ranges::none_of(work.operations, may_differ);
}

void judge_same_result(const Evidence& evidence, Tally& tally) {
  for (const RunEvidence& run : evidence.runs) {
    if (run.all_succeeded) judge_observed(evidence, run, tally);
    std::optional<Received> in_run;
    const auto calls = evidence.work_of(run).subspan(1);
    for (const CallWork& work : calls) {
      if (work.ended_in(Outcome::success)) tally.ask(Question::reference);
      if (!can_be_compared(work)) continue;
      Received received(work);
      judge_call(evidence, work, received, tally);
      in_run ? in_run->add(received) : void(in_run = std::move(received));
    }
    if (in_run && std::ranges::all_of(calls, can_be_compared)) judge_files(evidence, run, *in_run, tally);
  }
  tally.conclude("the effects, the output and the files are those of a run with no fault",
                 evidence.reference ? "no call could be compared with a success" : "there is no reference");
}

}  // namespace

const Check checks::same_result{
    .id = "same_result",
    .dimension = Dimension::recovery,
    .traits = {.about_call = true},
    .finds_omissions = true,
    .trusts_success = true,

    .title = "A success has the same result as with no fault",
    .why =
        "Every request may have been answered in the end, and the result still have a part twice, or lack "
        "one.",
    .fix = {.title = "Claims success with another result",
            .program = "retry the request that failed and not the whole job, or drop what the failed attempt "
                       "gathered; and fail when a part is missing.",
            .skip_if = "the result may rightly differ"},
    .judge = judge_same_result};

}  // namespace brownout
