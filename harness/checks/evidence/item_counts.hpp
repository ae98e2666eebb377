#pragma once

#include <map>

#include "harness/checks/evidence/operations.hpp"

// On a route with `batch` each item is an effect, so the ledger says what became of it, whichever request
// carried it.
namespace brownout {

/// How often one call meant to get each item through, and how often it did.
class ItemCounts {
 public:
  explicit ItemCounts(const CallWork& work);

  /// Equal items may be meant, so those of a batch count as new unless their last batch met a failure.
  int wanted(const Effect& effect) const;
  /// The place from 1 of an item of this batch that did not get through as often as that, or 0.
  std::size_t lost_place(const Exchange& batch) const;

 private:
  struct Counts {
    int wanted = 0;
    int taken = 0;
    int in_last_batch = 0;
    const Exchange* last_batch = nullptr;
  };
  using Name = std::pair<std::string_view, std::string_view>;  ///< of the route, and of the item

  void add(const Exchange& batch);

  std::map<Name, Counts> counts_;
  std::map<Name, int> usual_;
};

}  // namespace brownout
