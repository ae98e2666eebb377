#include "harness/checks/counts.hpp"

namespace brownout {
namespace {

bool left_live_effect(const Run& run, const Exchange& exchange) {
  if (exchange.effect == 0) return false;
  const Effect& effect = run.effects[exchange.effect - 1];
  return effect.exchange == exchange.id && effect.undone_by == 0;
}

void judge_effects(const Evidence& evidence, Tally& tally) {
  judge_counts(evidence, evidence.expect.effects, "live effect", false, left_live_effect, tally);
  tally.conclude("each route has as many live effects as expected", "expect.effects is not set");
}

}  // namespace

const Check checks::effects{
    .id = "effects",
    .dimension = Dimension::rollback,
    .finds_omissions = true,
    .title = "The ledger ends as expected",
    .why = "What is left in the ledger is what customers are charged for, sent or promised.",
    .fix =
        {"do what cannot be undone last, and undo the rest when the call fails; or change expect.effects."},
    .judge = judge_effects};

}  // namespace brownout
