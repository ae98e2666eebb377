#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "harness/clocks/run_clock.hpp"
#include "harness/process/descriptor.hpp"

namespace brownout {

/// Where a connection or a datagram is to go in place of the peer that it names. Nothing refuses it.
using Redirect = std::function<std::optional<Peer>(const Peer&)>;

/// Answers the system calls in which `call_filter` holds a subject's processes, from the run's event loop. It
/// guards against accidents, and is no sandbox: a program that wants to can get past it.
class Supervisor {
 public:
  /// The clock may be null, and `redirect` empty.
  Supervisor(boost::asio::io_context& io, Descriptor listener, RunClock* clock, Redirect redirect);
  ~Supervisor();

 private:
  class Listening;
  std::shared_ptr<Listening> listening_;
};

}  // namespace brownout
