#include <algorithm>
#include <set>
#include <unordered_map>

#include <fmt/format.h>

#include "harness/checks/check.hpp"

namespace brownout {
namespace {

/// What a successful call kept and did, apart from what it undid.
struct KeptWork {
  KeptWork(const Evidence& evidence, const CallWork& work) {
    for (const Operation& operation : work.operations) {
      const Exchange& request = *operation.request;
      const auto stays = [](const Effect* effect) { return effect->undone_by == 0; };
      if (std::ranges::any_of(operation.effects, stays)) {
        latest_live[digest(request.route)] = latest_live[request.detail.identity.content] =
            operation.last().id;
      } else if (!operation.effects.empty()) {
        undone_routes.insert(request.route);
        continue;
      }
      if (!operation.met_only_refusals() && evidence.routes[request.route].undoes.empty())
        other_work.insert(request.id);
    }
  }

  /// Cancelling a write and making it anew is sound: its fate was unknown, or the whole job is tried again.
  bool made_anew(const Operation& operation, const Exchange& write) const {
    const auto later =
        latest_live.find(operation.answered ? operation.identity().content : digest(write.route));
    return later != latest_live.end() && later->second > write.id;
  }

  bool worked_under(const Effect& effect) const {
    const auto next = other_work.upper_bound(effect.exchange);
    return next != other_work.end() && *next < effect.undone_by;
  }

  std::unordered_map<std::uint64_t, int> latest_live;  ///< by route and by content
  std::set<int> other_work;
  std::set<std::string_view> undone_routes;
};

void judge_success(const Evidence& evidence, const CallWork& work, Tally& tally) {
  const KeptWork kept(evidence, work);
  const auto undone_here = [&](const Effect* effect) {
    if (effect->undone_by == 0) return false;
    // What completes an upload ends it too, and is no undo.
    const Exchange& by = work.run.exchange(effect->undone_by);
    return by.call == work.number && by.undoes != 0;
  };
  for (const Operation& operation : work.operations) {
    if (operation.effects.empty() || evidence.routes.undos_of(operation.effects.back()->route).empty())
      continue;
    tally.judged();
    const Effect& effect = *operation.effects.back();
    const Exchange& write = work.run.commit_of(effect);
    if (!std::ranges::all_of(operation.effects, undone_here) || evidence.routes[write.route].optional ||
        operation.stand_in || kept.made_anew(operation, write))
      continue;
    // What it undoes with no fault too is a hold, unless it books several things only to cancel them all.
    const ReferenceCounts* in_reference = work.counts_of(operation.identity().target);
    const bool may_be_hold = kept.worked_under(effect) || !work.reference_is_on_doubt;
    if (may_be_hold && in_reference && in_reference->undone > 0 &&
        (!kept.other_work.empty() || kept.undone_routes.size() == 1))
      continue;
    if (kept.worked_under(effect)) tally.ask(Question::reference);
    tally.fail({{fmt::format("the call claimed success, but undid {}", describe(write)), "it to stay"},
                work.run.number,
                work.number,
                {write.id, effect.undone_by}});
  }
}

void judge_no_stray_undo(const Evidence& evidence, Tally& tally) {
  for (const CallWork& work : evidence.work) {
    if (work.ended_in(Outcome::success)) judge_success(evidence, work, tally);
    if (work.call || !work.run.run.calls_mixed) continue;
    for (const Effect* effect : work.run.effects_in_call[0]) {
      if (effect->undone_by != 0 && work.run.exchange(effect->undone_by).undoes != 0)
        tally.doubt(calls_are_mixed(work.run, work.run.commit_of(*effect)));
    }
  }
  tally.conclude("successful calls kept what they committed", "no successful call had anything to undo");
}

}  // namespace

const Check checks::no_stray_undo{
    .id = "no_stray_undo",
    .dimension = Dimension::rollback,
    .trusts_success = true,
    .title = "A call that succeeds keeps its work",
    .why = "The user is told that it worked, and the booking is gone.",
    .fix = {.title = "Undoes work that it reports as done",
            .program = "roll back only on failure, not in a `finally`.",
            .scenario = "If the effect is a hold that is always released, add reference = true."},
    .judge = judge_no_stray_undo};

}  // namespace brownout
