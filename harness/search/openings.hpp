#pragma once

#include "harness/search/injection.hpp"

namespace brownout {

/// An exchange of a run, as a place for a fault in another.
struct Opening {
  const Exchange* exchange = nullptr;
  FaultAddress at;
  RequestTraits traits;
};

/// In their order, and without those that no fault may strike.
std::vector<Opening> openings_in(const Run& run, const World& world, const Reference& reference,
                                 const Invitations& invitations);

}  // namespace brownout
