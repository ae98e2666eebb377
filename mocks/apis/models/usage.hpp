#pragma once

#include <cstdint>
#include <string_view>

namespace brownout {

/// The tokens that a real or recorded reply of any of the providers reports, whole or streamed. If it reports
/// none, those of its request.
int tokens_used(std::string_view reply, std::uint64_t request_bytes);

}  // namespace brownout
