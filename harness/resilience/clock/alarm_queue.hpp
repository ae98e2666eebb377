#pragma once

#include <condition_variable>
#include <functional>
#include <map>
#include <mutex>
#include <thread>
#include <utility>

#include <brownout/resilience/clock.hpp>

namespace brownout::resilience::detail {

/// Alarms in the order of their moments, then of their setting. The owner locks, and destroys the functions
/// that it takes out only after unlocking, since they may own anything.
class AlarmQueue {
 public:
  Clock::AlarmId add(Moment moment, std::function<void()> ring) {
    moments_.emplace(++last_, moment);
    rings_.emplace(std::pair(moment, last_), Ring{std::move(ring), std::this_thread::get_id()});
    return last_;
  }

  std::function<void()> take(Clock::AlarmId alarm) {
    const auto moment = moments_.extract(alarm);
    if (!moment) return {};
    return std::move(rings_.extract({moment.mapped(), alarm}).mapped().function);
  }

  std::function<void()> take_first() { return take(rings_.begin()->first.second); }
  Moment first() const { return rings_.empty() ? never : rings_.begin()->first.first; }

  /// Moves out the alarms that this thread set, with their ids.
  AlarmQueue take_own() {
    AlarmQueue own;
    own.last_ = last_;
    for (auto& [place, ring] : rings_) {
      if (ring.setter != std::this_thread::get_id()) continue;
      own.moments_.emplace(place.second, place.first);
      own.rings_.emplace(place, std::move(ring));
    }
    return own;
  }

 private:
  struct Ring {
    std::function<void()> function;
    std::thread::id setter;
  };

  Clock::AlarmId last_ = 0;
  std::map<Clock::AlarmId, Moment> moments_;
  std::map<std::pair<Moment, Clock::AlarmId>, Ring> rings_;
};

/// Blocks until `stop` is requested or real time reaches `moment`.
inline void sleep_really(Moment moment, const std::stop_token& stop) {
  std::mutex mutex;
  std::condition_variable_any woken;
  std::unique_lock lock(mutex);
  woken.wait_until(lock, stop, moment, [] { return false; });
}

}  // namespace brownout::resilience::detail
