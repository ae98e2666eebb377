#pragma once

#include "core/model/reference.hpp"

namespace brownout {

/// Works out which of the files that the reference leaves are its result, and where each comes from.
void learn_products(Reference& reference);

}  // namespace brownout
