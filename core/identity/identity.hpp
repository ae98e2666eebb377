#pragma once

#include <cstdint>
#include <vector>

#include "core/model/reference.hpp"

// What makes two requests the same, for the chains, the ledger, the checks and the policy card alike. A
// null reference is none.
namespace brownout {

RequestIdentity identify(const Exchange& exchange, const Reference* reference);

/// The digests under which an attempt is surely at the same thing as another: its ref or its key, and the
/// names that the reference shows its client to make up.
std::vector<std::uint64_t> names_of(const Exchange& exchange, const Reference* reference);

enum class Relation {
  different,
  same,
  cut,        ///< the same, but it lost some or all of its body
  corrected,  ///< another way to do the same work
  unsure,     ///< the same if the fields that differ are volatile, which only a reference can tell
};

/// How a request relates to an earlier one of its call that has not been answered.
Relation relate(const Exchange& earlier, const Exchange& later, const Reference* reference);

/// The fields that two requests do not share, stamps and credentials too.
std::vector<const Field*> differing_fields(const Exchange& first, const Exchange& second);

}  // namespace brownout
