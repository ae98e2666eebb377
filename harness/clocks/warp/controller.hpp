#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "core/base/duration.hpp"
#include "harness/clocks/peer.hpp"

namespace brownout::warp {

/// Why a run's time is no longer skipped.
struct StopReason {
  std::string reason;  ///< one line, such as "client is a static program, which reads the real clock"
  bool repeat =
      false;  ///< time had been skipped already, so the run is void; otherwise it is a real-time run
  bool needs_supervisor = false;  ///< with one, a Go program that the subject starts could be followed
};

/// What this system lacks for warp, if anything.
std::optional<std::string> obstacle();

/// One run's clock: it follows real time, and jumps to the next deadline whenever the subject and the run
/// are both asleep. It never blocks for long, and belongs to one thread.
class Controller {
 public:
  /// Throws std::system_error if the system is out of memory or descriptors, or has an `obstacle`.
  explicit Controller(const std::filesystem::path& folder = {});
  Controller(const Controller&) = delete;
  Controller& operator=(const Controller&) = delete;
  ~Controller();

  /// Scenario time, from when the controller was made.
  Duration now() const;
  std::chrono::system_clock::time_point calendar() const;
  Duration skipped() const;

  /// The longest that a stretch of the subject's work was held up for want of a CPU.
  Duration starvation() const;

  /// Adds what a subject needs to its environment.
  void prepare(std::map<std::string, std::string>& environment) const;

  /// A keeper is the parent of a subject, and the subreaper of all that it starts. It has no timeouts.
  void watch(pid_t keeper, bool is_server = false);
  void forget(pid_t keeper);

  /// A supervisor is about to hold the subject's processes in some system calls, and to tell of them below.
  void supervise(bool is_possible, bool is_needed = true);
  void program_starts(pid_t pid);
  void connects(pid_t thread, const Peer& peer);

  /// A loopback port that the run itself serves, or refuses.
  void allow(std::uint16_t port);

  /// While a port drops connects, a subject may be warped to its own connect timeout.
  void drop_connects(std::uint16_t port, bool dropping);

  /// A subject that is awake for longer than this, and sends nothing, is taken to spin. Time then passes ever
  /// faster.
  void expect_work_up_to(Duration longest);

  /// No jump is made while the run waits for something in real time. Holds nest.
  void hold();
  void release();
  void await_server(int change);
  /// No more jumps are made, and those so far were wrong.
  void distrust(const std::string& reason);

  /// One turn of the event loop: wakes what is due, runs what is ready, or else tries a jump, no further
  /// than the run's own `deadline`. `run_ready` runs the loop's ready handlers and says if there were any.
  /// Returns how long the loop may block before the next turn. Keep calling it after a distrust.
  Duration advance(Duration deadline, const std::function<bool()>& run_ready);

  /// The loop has run a handler or an alarm.
  void worked();

  /// Ask after each turn, and once more after the last `forget`.
  const std::optional<StopReason>& stop_reason();

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace brownout::warp
