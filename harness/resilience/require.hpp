#pragma once

#include <stdexcept>

namespace brownout::resilience::detail {

/// Refuses an option. Write the condition so that NaN fails it.
inline void require(bool holds, const char* message) {
  if (!holds) throw std::invalid_argument(message);
}

}  // namespace brownout::resilience::detail
