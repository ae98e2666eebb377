#include <algorithm>

#include <fmt/format.h>

#include "harness/checks/check.hpp"

namespace brownout {
namespace {

void judge_connections(const Evidence& evidence, Tally& tally) {
  if (!evidence.expect.max_connections) return tally.conclude("", "expect.max_connections is not set");
  const int allowed = *evidence.expect.max_connections;
  int peak = 0;
  for (const auto& run : evidence.runs) {
    tally.judged();
    peak = std::max(peak, run.run.peak_connections);
    if (run.run.peak_connections <= allowed) continue;
    tally.fail({{fmt::format("{} open at once", counted(run.run.peak_connections, "connection")),
                 fmt::format("at most {}", allowed)},
                run.number});
  }
  tally.conclude(fmt::format("at most {} open at once, of {} allowed", counted(peak, "connection"), allowed),
                 no_calls);
}

}  // namespace

const Check checks::connections{
    .id = "connections",
    .dimension = Dimension::recovery,
    .title = "Connections stay within their bound",
    .why =
        "Connections that pile up during an outage use up the client's "
        "descriptors, and hit the upstream as it recovers.",
    .fix = {"Lets connections pile up",
            "close the connection of an attempt that is given up, read or release "
            "each error's body, and bound the pool."},
    .judge = judge_connections};

}  // namespace brownout
