#pragma once

#include <optional>

#include "core/base/clock.hpp"

namespace brownout {

/// Keeps time from being skipped while a real server needs it to pass.
class RealWaits {
 public:
  explicit RealWaits(Clock& clock) : clock_(clock), hint_(clock), recovery_(clock) {}

  /// The server has answered with this status, and perhaps asked for a wait.
  void answered(int status, std::optional<Duration> hint);
  /// The client has come back.
  void asked();

 private:
  class Hold {
   public:
    explicit Hold(Clock& clock) : clock_(clock), alarm_(clock) {}
    ~Hold() { end(); }
    void extend_to(Duration moment);
    void end();

   private:
    Clock& clock_;
    Alarm alarm_;
    std::optional<Duration> until_;
  };

  Clock& clock_;
  Hold hint_;
  Hold recovery_;
  /// For errors without a hint. A server that stays down must not make a long backoff real.
  Duration patience_ = std::chrono::seconds{30};
  std::optional<Duration> recovering_since_;
};

}  // namespace brownout
