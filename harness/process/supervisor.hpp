#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>

#include "harness/clocks/run_clock.hpp"
#include "harness/process/descriptor.hpp"

namespace brownout {

/// Where a connection or a datagram is to go in place of the peer that it names. Nothing refuses it.
using Redirect = std::function<std::optional<Peer>(const Peer&)>;

/// Is told of a path as the program sees it.
using OnPath = std::function<void(const std::filesystem::path&)>;

/// What a program's system calls have to pass.
struct Supervision {
  Redirect redirect;
  bool seals = false;  ///< `redirect` has to see every connection, or the program does not start
  OnPath before_rename;
  OnPath before_write;  ///< to what is there, or to its name
};

/// Answers the system calls in which `call_filter` holds a subject's processes, from the run's event loop. It
/// guards against accidents, and is no sandbox: a program that wants to can get past it.
class Supervisor {
 public:
  /// The clock may be null.
  Supervisor(boost::asio::io_context& io, Descriptor listener, RunClock* clock, Supervision rules);
  ~Supervisor();

  bool holds_a_call() const;

 private:
  class Listening;
  std::shared_ptr<Listening> listening_;
};

}  // namespace brownout
