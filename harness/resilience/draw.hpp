#pragma once

#include <brownout/resilience/context.hpp>

namespace brownout::resilience::detail {

/// A number in [0, 1) from `random`, or from the process's own source if that is empty.
double draw(const Random& random);

}  // namespace brownout::resilience::detail
