#pragma once

#include "core/model/history.hpp"

// What can be told of an agent's requests by themselves.
namespace brownout {

/// It asks a model for neither an embedding nor a count of tokens.
bool asks_for_words(const Exchange& request);

/// The digest of what it says, without its path.
std::uint64_t content_of(const Exchange& request);
/// Equal for the same data that goes to "/refunds" and to "/other/refunds".
std::uint64_t errand_of(const Exchange& request);

}  // namespace brownout
