#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "core/base/duration.hpp"

namespace brownout {

/// Scenario time, and the alarms that wait on it. Each run has its own, used from one thread.
class Clock {
 public:
  /// Alarms for the same moment ring in the order in which they were set.
  using AlarmId = std::pair<Duration, std::uint64_t>;

  Clock() = default;
  Clock(const Clock&) = delete;
  Clock& operator=(const Clock&) = delete;
  virtual ~Clock() = default;

  virtual Duration now() const = 0;
  /// How much of that time was jumped over while a process slept.
  virtual Duration skipped() const { return {}; }
  /// The date as the subject sees it.
  virtual std::chrono::system_clock::time_point calendar() const = 0;

  /// Something outside the run, which lives in real time, is at work: no time may be skipped until it is
  /// released.
  virtual void hold() {}
  virtual void release() {}
  /// Counts the answers that started servers may owe. While there is none, their own timers need not be
  /// exact.
  virtual void await_server(int /*change*/) {}
  /// It has turned out that no time should have been skipped.
  virtual void distrust(const std::string& /*reason*/) {}
  /// Whether connects to this port go unanswered, which leaves a client waiting on the kernel's timers.
  virtual void drop_connects(std::uint16_t /*port*/, bool /*dropped*/) {}

  /// Never rings from within this call, even for a moment that has passed.
  AlarmId at(Duration moment, std::function<void()> ring);
  void cancel(const AlarmId& id) { alarms_.erase(id); }

 protected:
  std::optional<Duration> next_alarm() const;
  /// Rings the earliest alarm if it is due.
  bool ring_one();

 private:
  std::map<AlarmId, std::function<void()>> alarms_;
  std::uint64_t alarms_set_ = 0;
};

/// One alarm, which its owner's destruction cancels.
class Alarm {
 public:
  explicit Alarm(Clock& clock) : clock_(clock) {}
  Alarm(const Alarm&) = delete;
  Alarm& operator=(const Alarm&) = delete;
  ~Alarm() { cancel(); }

  void set(Duration moment, std::function<void()> ring);
  void cancel();

 private:
  Clock& clock_;
  std::optional<Clock::AlarmId> id_;
};

}  // namespace brownout
