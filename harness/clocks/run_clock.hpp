#pragma once

#include <sys/types.h>

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "core/base/clock.hpp"
#include "core/model/history.hpp"
#include "harness/clocks/peer.hpp"

namespace boost::asio {
class io_context;
}

namespace brownout {

enum class ClockKind { automatic, real, warp, virtual_time };
inline constexpr std::array<std::string_view, 4> clock_names{"auto", "real", "warp", "virtual"};
constexpr std::string_view name_of(ClockKind value) { return name_in(clock_names, value); }

using Environment = std::map<std::string, std::string>;

/// The clock of one run, which also drives that run's event loop.
class RunClock : public Clock {
 public:
  /// Why time cannot be skipped for this subject.
  struct Doubt {
    std::string reason;
    bool invalidates_run = false;   ///< time was skipped already, so the run must be made again in real time
    bool needs_supervisor = false;  ///< a clock that expects a Go program would not have it
  };

  /// Runs a ready handler or a due alarm, or lets time pass. It returns within about 50 ms of real time.
  virtual void step() = 0;
  /// How far off the times of this run may be.
  virtual Duration allowance() const = 0;
  /// How long any one step of the subject may have waited for a CPU.
  virtual Duration cpu_wait() const { return {}; }
  /// For how long it has been kept from skipping by `hold`.
  virtual Duration held() const { return {}; }

  /// Adds what a process needs in order to live on this clock.
  virtual void prepare(Environment& /*environment*/) {}
  /// The descendants of this process are the subject's, or a started server's.
  virtual void watch(pid_t /*keeper*/, bool /*is_server*/) {}
  virtual void forget(pid_t /*keeper*/) {}
  /// Whether it needs to be told of the next three, which takes a supervisor over the subject's system calls.
  virtual bool wants_supervisor() const { return false; }
  virtual void supervise(bool /*is_possible*/) {}
  /// These are called while that process, or that thread, is held.
  virtual void program_starts(pid_t /*pid*/) {}
  virtual void connects(pid_t /*thread*/, const Peer& /*peer*/) {}
  /// A loopback port that belongs to this run.
  virtual void allow(std::uint16_t /*port*/) {}
  /// For longer than this, in real time, the subject does not work without a request.
  virtual void expect_work_up_to(Duration /*longest*/) {}
  virtual std::optional<Doubt> doubt() const { return std::nullopt; }
};

std::unique_ptr<RunClock> real_clock(boost::asio::io_context& io);
std::unique_ptr<RunClock> virtual_clock(boost::asio::io_context& io);

}  // namespace brownout
