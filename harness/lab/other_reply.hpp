#pragma once

#include "mocks/faults/fault.hpp"

namespace brownout {

/// Changes all that a check could go by in the reply to the read with that content. It keeps the reply's
/// format, since a program that only chokes on it has not shown that it goes by it.
FaultPointer other_reply(const Run& reference, std::uint64_t read);

/// Each changes one kind of value in every reply, to show what a program derives from those.
std::vector<FaultPointer> changes_to_all_replies();

}  // namespace brownout
