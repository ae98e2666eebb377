#pragma once

#include <functional>
#include <optional>
#include <string>

#include "harness/process/process.hpp"

namespace brownout {

struct ToolResult {
  std::optional<Exit> exit;  ///< nothing if it ran out of time
  std::string output;
  std::optional<std::string> printed;  ///< its standard output alone, within the limit of an Output
};

/// Runs a program that is not the subject, such as a `setup` or a user's check, to its end and in real time.
/// `clock` drives the loop, so that a run's upstreams answer it meanwhile.
ToolResult run_tool(boost::asio::io_context& io, RunClock& clock, Launch launch, Duration limit);

}  // namespace brownout
