#include "harness/checks/evidence/batches.hpp"

#include <algorithm>

#include "harness/checks/evidence/agent_requests.hpp"
#include "harness/checks/evidence/operations.hpp"

namespace brownout {
namespace {

struct ReferenceItems {
  std::unordered_set<std::uint64_t> all;
  bool has_list = false;
  bool repeats = false;  ///< as the messages of a conversation do
};

std::unordered_map<std::uint64_t, ReferenceItems> reference_items(const CallWork& work) {
  std::unordered_map<std::uint64_t, ReferenceItems> by_target;
  for (const Chain* chain : work.reference_runs[0]->chains_in_call[work.number]) {
    const ExchangeDetail& request = chain->last().detail;
    if (request.request.items.empty() || !chain->answered || asks_for_words(chain->last())) continue;
    ReferenceItems& in_reference = by_target[request.identity.target];
    in_reference.has_list = in_reference.has_list || request.request.items.size() > 1;
    for (const auto item : request.request.items)
      in_reference.repeats = !in_reference.all.insert(item).second || in_reference.repeats;
  }
  return by_target;
}

}  // namespace

Batches::Batches(const CallWork& work) {
  if (!work.is_comparable()) return;
  for (const auto& [target, in_reference] : reference_items(work)) {
    if (in_reference.has_list && !in_reference.repeats)
      by_target_[target].reference_items = in_reference.all.size();
  }
  for (const Operation& operation : work.operations) {
    // A reply that was replayed for a key says nothing of the items that came with it.
    if (operation.effects.empty() && operation.answered && !operation.last().replayed)
      deliver(operation.last());
    for (const Effect* effect : operation.effects) {
      if (effect->undone_by == 0) deliver(work.run.commit_of(*effect));
    }
  }
}

void Batches::deliver(const Exchange& request) {
  const auto& items = request.detail.request.items;
  if (is_batch(request))
    by_target_[request.detail.identity.target].delivered.insert(items.begin(), items.end());
}

bool Batches::was_delivered(const Exchange& request) const {
  const auto& items = request.detail.request.items;
  return is_batch(request) && !items.empty() && std::ranges::all_of(items, [&](std::uint64_t item) {
           return by_target_.at(request.detail.identity.target).delivered.contains(item);
         });
}

bool Batches::is_complete(const Exchange& request) const {
  const auto stream = by_target_.find(request.detail.identity.target);
  return stream != by_target_.end() && stream->second.delivered.size() == stream->second.reference_items;
}

bool is_part_of(const Exchange& later, const Exchange& earlier) {
  const auto& part = later.detail.request.items;
  const auto& whole = earlier.detail.request.items;
  if (part.empty() || part.size() >= whole.size()) return false;
  const std::unordered_set<std::uint64_t> known(whole.begin(), whole.end());
  return std::ranges::all_of(part, [&](std::uint64_t item) { return known.contains(item); });
}

}  // namespace brownout
