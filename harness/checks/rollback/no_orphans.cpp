#include <algorithm>

#include <fmt/format.h>

#include "harness/checks/check.hpp"

namespace brownout {
namespace {

bool took_effect(const Evidence& evidence, const RunEvidence& run, const Chain& fallback) {
  if (!evidence.route(fallback.first().route).effect) return fallback.answered;
  return std::ranges::any_of(fallback.attempts, [&](const Exchange* attempt) {
    return attempt->effect != 0 && run.run.effects[attempt->effect - 1].undone_by == 0;
  });
}

/// A call may send several requests to one route, of which a fallback replaces only the one that failed.
bool is_for_another(const RunEvidence& run, const Chain& own, const Chain& fallback) {
  const Exchange& write = own.first();
  if (!write.ref.empty() && write.ref == fallback.first().ref) return false;
  const bool confirmed =
      own.answered && (own.end() <= fallback.first().start || own.first().id > fallback.last().id);
  return confirmed && std::ranges::any_of(run.chains_in_call[write.call], [&](const Chain* other) {
           return other->first().route == write.route && other->first().request != write.request &&
                  !other->answered;
         });
}

const Chain* replacement_of(const Evidence& evidence, const RunEvidence& run, const Exchange& write) {
  for (const Chain* fallback : evidence.fallbacks_of(run, write)) {
    if (took_effect(evidence, run, *fallback) && !is_for_another(run, run.chain_of(write), *fallback))
      return fallback;
  }
  return nullptr;
}

/// An undo of the same call that named no effect, and may have been meant for this one.
const Exchange* undo_that_missed(const Evidence& evidence, const RunEvidence& run, const Exchange& write) {
  for (const Chain* chain : run.chains_in_call[write.call]) {
    const Exchange& undo = chain->last();
    if (undo.undoes == 0 && undo.id > write.id && evidence.route(undo.route).undoes == write.route)
      return &undo;
  }
  return nullptr;
}

void judge_effect(const Evidence& evidence, const RunEvidence& run, const Effect& effect, const Call& call,
                  Tally& tally) {
  const Exchange& write = run.commit_of(effect);
  const Chain* replacement = replacement_of(evidence, run, write);
  if ((call.outcome != Outcome::failure && !replacement) || call.ending == CallEnding::real_time_limit)
    return;
  if (effect.undone_by == 0 && evidence.undo_obscured(run, effect))
    return tally.cannot_judge(attempts_are_hidden);
  tally.judged();
  const auto& undos = run.undos_of(effect);
  const auto met_fault = [](const Exchange* undo) {
    return !undo->fault.empty() && (undo->failed || undo->status != 404);
  };
  if (effect.undone_by != 0 || (!undos.empty() && std::ranges::all_of(undos, met_fault))) return;
  Violation seen{
      {fmt::format("{} was committed{}, {}, and {}", describe(write),
                   run.chain_of(write).answered ? "" : ", its reply was lost",
                   replacement ? describe(replacement->first()) + " took its place" : "the call failed",
                   undos.empty() ? "it was never undone" : "its undo came before the commit"),
       "nothing to be left"},
      run.number,
      write.call,
      {write.id}};
  if (replacement) seen.exchanges.push_back(replacement->last().id);
  if (!undos.empty()) {
    seen.exchanges.push_back(undos.back()->id);
    seen.fix =
        "repeat an undo that finds nothing until the write can no longer land; or, if the API can cancel in "
        "advance, set tombstones = true.";
  } else if (const Exchange* missed = undo_that_missed(evidence, run, write)) {
    seen.exchanges.push_back(missed->id);
    seen.fix =
        "undo it by its id, its key or its `ref`: an undo was sent, but named none of them. If the API knows "
        "it by another name, set `ref` on the write and `target` on the undo.";
  }
  tally.fail(std::move(seen));
  tally.mark({run.number, static_cast<int>(&effect - run.run.effects.data()) + 1, EffectProblem::orphaned});
}

void judge_no_orphans(const Evidence& evidence, Tally& tally) {
  for (const auto& run : evidence.runs) {
    for (const auto& effect : run.run.effects) {
      if (evidence.undone_through(effect.route).empty()) continue;
      if (const Call* call = run.call(run.commit_of(effect).call)) {
        judge_effect(evidence, run, effect, *call, tally);
      } else {
        tally.cannot_judge(run.run.calls_mixed ? calls_are_mixed : no_calls);
      }
    }
  }
  tally.conclude(
      fmt::format("{} had to be undone, and none was forgotten", counted(tally.judged_count(), "effect")),
      "nothing had to be undone");
}

}  // namespace

const Check checks::no_orphans{
    .id = "no_orphans",
    .dimension = Dimension::rollback,
    .critical = true,
    .finds_omissions = true,
    .title = "A call that fails leaves nothing behind",
    .why = "The user is told that it failed, and is still charged for the part that worked.",
    .fix =
        "register each undo before its step is tried, by a key of your own, and run them all even if one "
        "fails.",
    .judge = judge_no_orphans};

}  // namespace brownout
