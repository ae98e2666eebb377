#pragma once

#include <string_view>

namespace brownout {

inline constexpr std::string_view mcp_session_header = "Mcp-Session-Id";
/// The program that serves stdio passes each line on as a request with this header.
inline constexpr std::string_view mcp_stdio_header = "Brownout-Stdio";

}  // namespace brownout
