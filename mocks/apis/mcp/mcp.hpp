#pragma once

#include <string_view>

namespace brownout {

inline constexpr std::string_view mcp_session_header = "Mcp-Session-Id";
/// A message that came by stdio, or for a stream of events, is passed on as a request with this header.
inline constexpr std::string_view mcp_pipe_header = "Brownout-Stdio";

}  // namespace brownout
