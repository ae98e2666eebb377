#pragma once

#include "harness/checks/tally.hpp"

namespace brownout {

/// Fixes in the terms of one protocol. Where one is empty, the check's own applies.
struct ProtocolAdvice {
  Advice ignored_failure;
  Advice ignored_error_in_reply;
  Advice repeated_write;
  Advice retried_permanent_error;
  Advice ignored_hint;
  Advice hint_ignored_by_stack;
  Advice no_deadline;
};

const ProtocolAdvice& advice_for(const Exchange& exchange);

}  // namespace brownout
