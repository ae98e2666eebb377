#pragma once

#include "core/model/reference.hpp"

namespace brownout {

/// The places of the numbers, in the output and in files, that change when the replies do and not when they
/// are only slow. A file that is no text is one place, the digest of its path.
Reference::Digests derived_numbers(const Reference& reference, const std::vector<Run>& with_other_replies,
                                   const Run& slow);

}  // namespace brownout
