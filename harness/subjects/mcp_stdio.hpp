#pragma once

#include <string>
#include <string_view>

#include "harness/process/descriptor.hpp"
#include "mocks/spec.hpp"

// An MCP server over stdio is a child of the subject, and so another process than the upstream. It is
// brownout itself, which passes each line on as a request.
namespace brownout {

inline constexpr std::string_view stdio_command = "--serve-mcp-over-stdio";

bool serves_stdio(const UpstreamSpec& upstream);

/// A script that needs no arguments and no environment. Its `path` can be run while this process lives.
Descriptor stdio_program(const std::string& url);

/// What that script runs. Gives its exit code: 0 at the end of its input, and 1 when the upstream drops a
/// request.
int serve_mcp_over_stdio(const std::string& url);

}  // namespace brownout
