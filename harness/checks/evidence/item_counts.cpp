#include "harness/checks/evidence/item_counts.hpp"

#include <algorithm>

namespace brownout {

ItemCounts::ItemCounts(const CallWork& work) {
  std::vector<const Exchange*> batches;
  for (const Chain* chain : work.run.chains_in_call[work.number])
    std::ranges::copy_if(chain->attempts, std::back_inserter(batches),
                         [](const Exchange* one) { return !one->detail.items.empty(); });
  std::ranges::sort(batches, {}, &Exchange::id);
  for (const Exchange* batch : batches) add(*batch);
  if (batches.empty() || !work.is_comparable()) return;
  for (const Effect* effect : work.reference_runs[0]->effects_in_call[work.number])
    ++usual_[{effect->route, effect->item}];
}

void ItemCounts::add(const Exchange& batch) {
  std::map<std::string_view, int> copies;
  for (const SentItem& item : batch.detail.items) {
    ++copies[item.name];
    counts_[{batch.route, item.name}].taken += item.was_taken ? 1 : 0;
  }
  for (const auto& [name, number] : copies) {
    Counts& counts = counts_[{batch.route, name}];
    const Exchange* last = std::exchange(counts.last_batch, &batch);
    const bool is_sent_again =
        last && (last->failed || last->detail.restarts != batch.detail.restarts || batch.replayed);
    counts.wanted += is_sent_again ? std::max(number - counts.in_last_batch, 0) : number;
    counts.in_last_batch = is_sent_again ? std::max(number, counts.in_last_batch) : number;
  }
}

int ItemCounts::wanted(const Effect& effect) const {
  const Name name{effect.route, effect.item};
  return std::max(counts_.at(name).wanted, usual_.contains(name) ? usual_.at(name) : 0);
}

std::size_t ItemCounts::lost_place(const Exchange& batch) const {
  const auto& items = batch.detail.items;
  const auto lost = std::ranges::find_if(items, [&](const SentItem& item) {
    const Counts& counts = counts_.at({batch.route, item.name});
    return !item.was_taken && counts.taken < (item.is_idempotent ? 1 : counts.wanted);
  });
  return lost == items.end() ? 0 : lost - items.begin() + 1;
}

}  // namespace brownout
