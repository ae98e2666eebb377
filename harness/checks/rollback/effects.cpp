#include "harness/checks/counts.hpp"

namespace brownout {
namespace {

/// The items of a batch are effects that follow each other.
int live_effects_of(const Run& run, const Exchange& exchange) {
  int live = 0;
  for (int number = exchange.effect;
       number != 0 && number <= std::ssize(run.effects) && run.effects[number - 1].exchange == exchange.id;
       ++number)
    live += run.effects[number - 1].undone_by == 0 ? 1 : 0;
  return live;
}

void judge_effects(const Evidence& evidence, Tally& tally) {
  judge_counts(evidence, evidence.expect.effects, "live effect", false, live_effects_of, tally);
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
        {"Leaves more or fewer effects than expected",
         "do what cannot be undone last, and undo the rest when the call fails; or change expect.effects."},
    .judge = judge_effects};

}  // namespace brownout
