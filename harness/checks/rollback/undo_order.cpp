#include <algorithm>

#include <fmt/format.h>

#include "harness/checks/check.hpp"

namespace brownout {
namespace {

/// Whether `later` was begun only once `earlier` was done. A commit that lands late overlaps what follows it,
/// and the items of a batch do not depend on each other.
bool came_after(const RunEvidence& run, const Effect& earlier, const Effect& later) {
  const Exchange& first = run.commit_of(earlier);
  const Exchange& second = run.chain_of(run.commit_of(later)).first();
  const Chain& chain = run.chain_of(first);
  return first.route != second.route && chain.last().id < second.id &&
         std::max(chain.end(), earlier.commit) <= second.start;
}

/// A mock answers at once, so requests that go side by side may still arrive one after the other.
bool go_side_by_side(const Evidence& evidence, const Exchange& first, const Exchange& second) {
  const auto& pairs = evidence.history.learnt.side_by_side;
  return pairs && pairs->contains({std::min(first.route, second.route), std::max(first.route, second.route)});
}

/// Whether a call that succeeds releases it too.
bool is_hold(const CallWork& work, const Exchange& write) {
  const auto* in_reference = work.is_comparable() ? work.counts_of(write.detail.identity.target) : nullptr;
  return in_reference && in_reference->undone > 0;
}

void judge_order_in(const Evidence& evidence, const RunEvidence& run, int call, Tally& tally) {
  // Each is compared with a bounded number of those after it, which keeps a huge rollback linear.
  constexpr std::size_t most_compared = 64;
  const CallWork& work = evidence.work_of(run)[call];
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
      if (std::ranges::count(evidence.routes.fallbacks_of(undone[i]->route), later.route) > 0) continue;
      const Exchange& step = run.commit_of(*undone[i]);
      const Exchange& next_step = run.commit_of(later);
      if (go_side_by_side(evidence, step, next_step) || go_side_by_side(evidence, early_undo, late_undo) ||
          (is_hold(work, step) && is_hold(work, next_step)))
        continue;
      if (evidence.refusal_may_hide_undo(run, later)) {
        tally.doubt(attempts_are_hidden(run, "undo_order"));
        continue;
      }
      tally.judged();
      if (late_undo.id < early_undo.id) continue;
      tally.ask(Question::side_by_side);
      tally.fail({{fmt::format("{} was undone before {}, which was committed after it", undone[i]->route,
                               later.route),
                   "the reverse"},
                  run.number,
                  call,
                  {undone[i]->exchange, later.exchange, early_undo.id, late_undo.id}});
      break;
    }
  }
}

void judge_undo_order(const Evidence& evidence, Tally& tally) {
  for (const auto& run : evidence.runs) {
    for (const Effect* effect : run.effects_in_call[0]) {
      if (run.run.calls_mixed && effect->undone_by != 0)
        tally.doubt(calls_are_mixed(run, run.commit_of(*effect)));
    }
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
                               .fix = {.title = "Undoes its steps in the wrong order",
                                       .program = "undo the last step first.",
                                       .skip_if = "the steps do not depend on each other"},
                               .judge = judge_undo_order};

}  // namespace brownout
