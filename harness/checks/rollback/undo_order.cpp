#include <algorithm>

#include <fmt/format.h>

#include "harness/checks/check.hpp"

namespace brownout {
namespace {

/// Whether `later` was begun only once `earlier` was done. A commit that lands late overlaps what follows it.
bool came_after(const RunEvidence& run, const Effect& earlier, const Effect& later) {
  const Exchange& first = run.commit_of(earlier);
  const Exchange& second = run.chain_of(run.commit_of(later)).first();
  const Chain& chain = run.chain_of(first);
  return first.request != second.request && chain.last().id < second.id &&
         std::max(chain.end(), earlier.commit) <= second.start;
}

void judge_order_in(const Evidence& evidence, const RunEvidence& run, int call, Tally& tally) {
  // Each is compared with a bounded number of those after it, which keeps a huge rollback linear.
  constexpr std::size_t most_compared = 64;
  std::vector<const Effect*> undone;
  std::ranges::copy_if(run.effects_in_call[call], std::back_inserter(undone),
                       [&](const Effect* effect) { return !run.undos_of(*effect).empty(); });
  for (std::size_t i = 0; i < undone.size(); ++i) {
    const Exchange& early_undo = *run.undos_of(*undone[i]).front();
    for (std::size_t j = i + 1; j < std::min(undone.size(), i + most_compared); ++j) {
      const Effect& later = *undone[j];
      const Exchange& late_undo = *run.undos_of(later).front();
      if (!came_after(run, *undone[i], later) || later.exchange > early_undo.id ||
          later.commit > early_undo.start)
        continue;
      // What a fallback replaces is undone because the fallback worked, not as part of a rollback.
      if (evidence.stands_in_for(later.route, undone[i]->route)) continue;
      if (evidence.undo_obscured(run, later)) {
        tally.cannot_judge(attempts_are_hidden);
        continue;
      }
      tally.judged();
      if (late_undo.id < early_undo.id) continue;
      return tally.fail({{fmt::format("{} was undone before {}, which was committed after it",
                                      undone[i]->route, later.route),
                          "the reverse"},
                         run.number,
                         call,
                         {undone[i]->exchange, later.exchange, early_undo.id, late_undo.id}});
    }
  }
}

void judge_undo_order(const Evidence& evidence, Tally& tally) {
  for (const auto& run : evidence.runs) {
    if (run.run.calls_mixed && !run.effects_in_call[0].empty()) tally.cannot_judge(calls_are_mixed);
    // Without calls, as under `serve`, all that was seen is one piece of work.
    const int calls = static_cast<int>(run.run.calls.size());
    for (int call = std::min(calls, 1); call <= calls; ++call) judge_order_in(evidence, run, call, tally);
  }
  tally.conclude("effects were undone from the last to the first", "no two effects in a row were undone");
}

}  // namespace

const Check checks::undo_order{.id = "undo_order",
                               .dimension = Dimension::rollback,
                               .title = "Undos run in reverse",
                               .why =
                                   "A later step may rest on an earlier one, so taking the earlier away "
                                   "first can fail or leave it dangling.",
                               .fix =
                                   "undo the last step first. If the steps are independent and are undone in "
                                   "parallel, add skip = [\"undo_order\"].",
                               .judge = judge_undo_order};

}  // namespace brownout
