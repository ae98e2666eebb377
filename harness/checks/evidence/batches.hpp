#pragma once

#include <cstdint>
#include <unordered_map>
#include <unordered_set>

#include "core/model/history.hpp"

namespace brownout {

struct CallWork;

/// The writes of one call that carry lists. After a failure a client may merge or split them, so their work
/// is counted in items and not in requests.
class Batches {
 public:
  Batches() = default;
  /// The operations must have their chains and effects.
  explicit Batches(const CallWork& work);

  /// Whether the reference sends lists to where this request goes, and no item in two of them.
  bool is_batch(const Exchange& request) const { return by_target_.contains(request.detail.identity.target); }
  /// Whether each of its items got through, in whichever request.
  bool was_delivered(const Exchange& request) const;
  /// Whether as many different items got through as in the reference, to where this request goes.
  bool is_complete(const Exchange& request) const;

 private:
  struct Stream {
    std::size_t reference_items = 0;
    std::unordered_set<std::uint64_t> delivered;
  };
  void deliver(const Exchange& request);

  std::unordered_map<std::uint64_t, Stream> by_target_;
};

/// Whether `later` carries fewer items than `earlier`, and only items of that.
bool is_part_of(const Exchange& later, const Exchange& earlier);

}  // namespace brownout
