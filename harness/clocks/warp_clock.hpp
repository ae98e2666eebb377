#pragma once

#include <filesystem>

#include "harness/clocks/run_clock.hpp"

namespace brownout {

/// Skips the time in which the subject's processes and the upstreams are all asleep. Where that cannot be
/// done it keeps real time, and its `doubt` says why. Following a Go program takes a supervisor, under which
/// no program can gain privileges, so only a clock that `expects_go` asks for one. With a `folder` the
/// clock is kept in files there, which processes of other users can open too.
std::unique_ptr<RunClock> warp_clock(boost::asio::io_context& io, bool expects_go = false,
                                     const std::filesystem::path& folder = {});

}  // namespace brownout
