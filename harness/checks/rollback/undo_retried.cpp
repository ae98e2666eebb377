#include <fmt/format.h>

#include "harness/checks/check.hpp"

namespace brownout {
namespace {

void judge_undo_retried(const Evidence& evidence, Tally& tally) {
  for (const auto& run : evidence.runs) {
    for (const auto& effect : run.run.effects) {
      const auto& undos = run.undos_of(effect);
      if (undos.empty()) continue;
      const Exchange& undo = *undos.front();
      if (undo.fault.empty() || !undo.failed || undo.permanent || undo.status / 100 == 3) continue;
      const Call* call = run.call(undo.call);
      if (undo.symptom == Symptom::crash || (call && call->ended_by_fault())) continue;
      const bool abandoned = undos.size() == 1 && effect.undone_by == 0;
      if (abandoned && evidence.refusal_may_hide_undo(run, effect)) {
        tally.doubt(attempts_are_hidden(run, "undo_retried"));
        continue;
      }
      tally.judged();
      if (!abandoned) continue;
      tally.fail(
          {{fmt::format("the undo of {} was sent once, met a transient fault ({}), and left its effect live",
                        describe(run.commit_of(effect)), answer_of(undo)),
            "a retry"},
           run.number,
           undo.call,
           {effect.exchange, undo.id}});
      tally.mark(run, effect, EffectProblem::orphaned);
    }
  }
  tally.conclude("each undo that met a fault was retried, or had worked", "no undo met a transient fault");
}

}  // namespace

const Check checks::undo_retried{
    .id = "undo_retried",
    .dimension = Dimension::rollback,
    .finds_omissions = true,
    .title = "An undo that fails is tried again",
    .why =
        "Undos run when something is already wrong, so they meet faults more often than other requests do.",
    .fix = {"Does not retry an undo", "send undos through the same retry policy as the steps."},
    .judge = judge_undo_retried};

}  // namespace brownout
