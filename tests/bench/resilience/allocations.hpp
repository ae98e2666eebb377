#pragma once

#include <cstdint>

namespace brownout {

/// How often this thread has called operator new.
std::int64_t allocations();

}  // namespace brownout
