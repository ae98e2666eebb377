#include "harness/process/run_tool.hpp"

#include "harness/process/interrupt.hpp"

namespace brownout {

ToolResult run_tool(boost::asio::io_context& io, RunClock& clock, Launch launch, Duration limit) {
  ToolResult result;
  const auto deadline = std::chrono::steady_clock::now() + limit;
  clock.hold();
  const Process process(io, nullptr, std::move(launch), [&](const Exit& exit) { result.exit = exit; });
  while (!result.exit && std::chrono::steady_clock::now() < deadline) {
    stop_if_interrupted();
    clock.step();
  }
  clock.release();
  result.output = process.output().text();
  result.printed = process.output().result();
  return result;
}

}  // namespace brownout
