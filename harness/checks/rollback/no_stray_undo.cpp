#include <algorithm>

#include <fmt/format.h>

#include "harness/checks/check.hpp"

namespace brownout {
namespace {

bool may_be_undone(const Evidence& evidence, const RunEvidence& run, const Exchange& write) {
  if (evidence.route(write.route).optional) return true;
  if (std::ranges::any_of(evidence.fallbacks_of(run, write), &Chain::answered)) return true;
  // Cancelling a write and then making it anew is sound: its fate was unknown, or the whole job is tried
  // again.
  return std::ranges::any_of(run.effects_in_call[write.call], [&](const Effect* other) {
    const bool anew = !run.chain_of(write).answered || run.commit_of(*other).request == write.request;
    return anew && other->undone_by == 0 && other->route == write.route && other->exchange > write.id;
  });
}

void judge_no_stray_undo(const Evidence& evidence, Tally& tally) {
  each_call(evidence, [&](const RunEvidence& run, const Call& call, int number) {
    if (run.run.calls_mixed && !run.effects_in_call[0].empty()) tally.cannot_judge(calls_are_mixed);
    if (call.outcome != Outcome::success) return;
    std::map<int, std::vector<const Effect*>> by_chain;
    for (const Effect* effect : run.effects_in_call[number]) {
      if (!evidence.undone_through(effect->route).empty())
        by_chain[run.commit_of(*effect).chain].push_back(effect);
    }
    for (const auto& [chain, effects] : by_chain) {
      tally.judged();
      const auto undone_here = [&](const Effect* effect) {
        return effect->undone_by != 0 && run.exchange(effect->undone_by).call == number;
      };
      const Exchange& write = run.commit_of(*effects.back());
      if (!std::ranges::all_of(effects, undone_here) || may_be_undone(evidence, run, write)) continue;
      tally.fail({{fmt::format("the call claimed success, but undid {}", describe(write)), "it to stay"},
                  run.number,
                  number,
                  {write.id, effects.back()->undone_by}});
    }
  });
  tally.conclude("successful calls kept what they committed", "no successful call had anything to undo");
}

}  // namespace

const Check checks::no_stray_undo{.id = "no_stray_undo",
                                  .dimension = Dimension::rollback,
                                  .title = "A call that succeeds keeps its work",
                                  .why = "The user is told that it worked, and the booking is gone.",
                                  .fix =
                                      "roll back only on failure, not in a `finally`. If the effect is a "
                                      "hold that is meant to be released, mark its route optional = true.",
                                  .judge = judge_no_stray_undo};

}  // namespace brownout
