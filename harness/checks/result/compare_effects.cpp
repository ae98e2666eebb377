#include "harness/checks/result/compare_effects.hpp"

#include <algorithm>
#include <map>

#include <fmt/format.h>

namespace brownout {
namespace {

/// The effects of one route. Where no file describes the routes, those of one path.
struct EffectCounts {
  const Exchange* example = nullptr;
  int live = 0;
  int excused = 0;  ///< live ones that need not match, and missing ones that were made up for
  std::array<int, 2> in_reference{};
  bool committed_in_reference = false;
  bool may_vary = false;
  bool is_hidden = false;  ///< nothing shows whether one more is too many
  bool has_one_target = true;
};

std::map<std::uint64_t, EffectCounts> count_effects(const Evidence& evidence, const CallWork& work) {
  std::map<std::uint64_t, EffectCounts> all;
  const auto counts_for = [&](const Exchange& write) -> EffectCounts& {
    const RouteFacts& route = evidence.routes[write.route];
    EffectCounts& counts = all[route.guessed ? write.detail.identity.target : digest(write.route)];
    const ReferenceCounts* in_reference = work.counts_of(write.detail.identity.content);
    counts.may_vary = counts.may_vary || route.optional || work.server.vouches_for(write) ||
                      (in_reference && in_reference->pace > Duration::zero()) ||
                      (route.guessed && !work.counts_of(write.detail.identity.target));
    counts.is_hidden = counts.is_hidden || (route.guessed && !work.server.hides(write).empty());
    if (!counts.example) counts.example = &write;
    counts.has_one_target =
        counts.has_one_target && write.detail.identity.target == counts.example->detail.identity.target;
    return counts;
  };
  for (std::size_t i = 0; i < work.reference_runs.size(); ++i) {
    for (const Effect* effect : work.reference_runs.at(i)->effects_in_call[work.number]) {
      EffectCounts& counts = counts_for(work.reference_runs.at(i)->commit_of(*effect));
      // It also follows an answer, so no tool makes it: a record of each turn, of which there may now be
      // more.
      const Exchange* turn =
          work.reference_runs.at(i)->turn_before(work.reference_runs.at(i)->commit_of(*effect));
      counts.is_hidden =
          counts.is_hidden || (turn && turn->detail.turn->tool.empty() && counts.in_reference.at(i) > 0);
      counts.committed_in_reference = true;
      counts.in_reference.at(i) += effect->undone_by == 0 ? 1 : 0;
    }
  }
  for (const Operation& operation : work.operations) {
    int live = 0;
    for (const Effect* effect : operation.effects) {
      if (!evidence.is_live(operation, *effect)) continue;
      EffectCounts& counts = counts_for(work.run.commit_of(*effect));
      live = ++counts.live;
      // Its items count then, which `honest` and `no_duplicates` see to.
      counts.may_vary =
          counts.may_vary || (operation.was_split() && work.batches.is_batch(*operation.request));
      if (operation.is_stand_in || undo_always_failed(work.run, *effect) ||
          evidence.refusal_may_hide_undo(work.run, *effect))
        ++counts.excused;
    }
    const bool made_up_for =
        operation.stand_in || (operation.done.least > 0 && !operation.answered && operation.effects.empty());
    if (live == 0 && made_up_for) ++counts_for(*operation.request).excused;
  }
  return all;
}

/// The same items in more or fewer requests. One that is live twice is for `no_duplicates` to tell.
bool was_only_regrouped(const CallWork& work, const EffectCounts& counts) {
  return counts.has_one_target && work.batches.is_complete(*counts.example);
}

std::optional<EffectDifference> other_number_of_effects(const Evidence& evidence, const CallWork& work) {
  // A write that was handed to a stand-in takes the steps that follow from it along.
  const bool handed_over = std::ranges::any_of(work.operations, [](const Operation& operation) {
    return operation.is_stand_in && !operation.effects.empty();
  });
  for (const auto& [key, counts] : count_effects(evidence, work)) {
    const auto [least, most] = std::ranges::minmax(counts.in_reference);
    // A service may catch up, in one call, with what it does in another.
    const bool of_another_call = !counts.committed_in_reference &&
                                 work.reference->targets.contains(counts.example->detail.identity.target);
    const bool too_few = counts.live + counts.excused < least && !handed_over;
    const bool too_many = counts.live - counts.excused > most && !of_another_call && !counts.is_hidden;
    if (counts.may_vary || (!too_few && !too_many) || was_only_regrouped(work, counts)) continue;
    return EffectDifference{{fmt::format("the call claimed success, but left {} of {}",
                                         counted(counts.live, "live effect"), describe(*counts.example)),
                             fmt::format("{}, as with no fault", too_few ? least : most)},
                            counts.example};
  }
  return std::nullopt;
}

/// A write may also carry what the client got twice, or only a part of what its first attempt had.
const Exchange* write_with_other_data(const Evidence& evidence, const CallWork& work,
                                      const Received& received) {
  for (const Operation& operation : work.operations) {
    for (const Effect* effect : operation.effects) {
      const Exchange& write = work.run.commit_of(*effect);
      const bool is_changed =
          work.counts_of(write.detail.identity.target) && !work.counts_of(write.payload_digest);
      if (!is_changed || !effect->item.empty() || !evidence.is_live(operation, *effect) ||
          work.server.vouches_for(write) || evidence.routes[write.route].optional)
        continue;
      const Exchange& first = *operation.request;
      const bool shrank = operation.chains.size() > 1 && !operation.chains.front()->last().permanent &&
                          write.body_bytes < first.body_bytes &&
                          !(is_part_of(write, first) && work.batches.is_complete(write));
      if (shrank || (received.got_a_reply_twice && !received.other_data && write.chain == first.chain &&
                     !work.counts_of(operation.identity().content)))
        return &write;
    }
  }
  return nullptr;
}

}  // namespace

std::optional<EffectDifference> compare_effects(const Evidence& evidence, const CallWork& work,
                                                const Received& received) {
  if (auto difference = other_number_of_effects(evidence, work)) return difference;
  const Exchange* write = write_with_other_data(evidence, work, received);
  if (!write) return std::nullopt;
  return EffectDifference{{fmt::format("the call claimed success, but {} wrote other data", describe(*write)),
                           "what it writes with no fault"},
                          write};
}

}  // namespace brownout
