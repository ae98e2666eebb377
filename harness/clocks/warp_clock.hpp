#pragma once

#include "harness/clocks/run_clock.hpp"

namespace brownout {

/// Skips the time in which the subject's processes and the upstreams are all asleep. Where that cannot be
/// done it keeps real time, and its `doubt` says why.
std::unique_ptr<RunClock> warp_clock(boost::asio::io_context& io);

}  // namespace brownout
