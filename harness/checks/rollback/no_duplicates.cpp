#include <fmt/format.h>

#include "harness/checks/check.hpp"

namespace brownout {
namespace {

/// Two equal writes may be meant. They are not if a ref names one thing, if the second is a retry, or if a
/// fault left the client unsure of the first.
bool is_duplicate(const RunEvidence& run, const Exchange& earlier, const Exchange& later) {
  if (!earlier.ref.empty() || earlier.chain == later.chain) return true;
  if (later.start < earlier.end) return !earlier.fault.empty() || !later.fault.empty();
  // A good reply, however late or often asked for, left no doubt. Then a key of its own says that the second
  // is meant.
  const Chain& first = run.chain_of(earlier);
  const bool settled = first.answered && first.end() <= later.start;
  return !earlier.fault.empty() && (!settled || later.key.empty() || later.key == earlier.key);
}

void judge_no_duplicates(const Evidence& evidence, Tally& tally) {
  for (const auto& run : evidence.runs) {
    std::map<int, const Effect*> previous;
    for (const auto& effect : run.run.effects) {
      const Exchange& later = run.commit_of(effect);
      if (!tally.can_follow(run.chain_of(later))) continue;
      tally.judged();
      if (effect.undone_by != 0) continue;
      const Effect* twin = std::exchange(previous[later.request], &effect);
      if (!twin || !is_duplicate(run, run.commit_of(*twin), later)) continue;
      const Exchange& earlier = run.commit_of(*twin);
      const auto cause =
          earlier.fault.empty() ? "" : fmt::format(", after the first met a fault ({})", answer_of(earlier));
      tally.fail({{fmt::format("{} took effect twice{}", describe(later), cause), "once"},
                  run.number,
                  later.call,
                  {earlier.id, later.id}});
      tally.mark(
          {run.number, static_cast<int>(&effect - run.run.effects.data()) + 1, EffectProblem::doubled});
    }
  }
  tally.conclude(fmt::format("{}, none of them twice", counted(tally.judged_count(), "effect")),
                 "nothing was committed");
}

}  // namespace

const Check checks::no_duplicates{.id = "no_duplicates",
                                  .dimension = Dimension::rollback,
                                  .critical = true,
                                  .title = "A write takes effect once",
                                  .why =
                                      "A lost reply says nothing of whether the write happened. Sending it "
                                      "again charges, books or mails twice.",
                                  .fix =
                                      "send one Idempotency-Key on all attempts (to a route with idempotency "
                                      "= \"key\"), or look before repeating, or do not repeat the write.",
                                  .judge = judge_no_duplicates};

}  // namespace brownout
