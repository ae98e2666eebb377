#include <algorithm>
#include <mutex>

#include <brownout/resilience/clock.hpp>

#include "alarm_queue.hpp"

namespace brownout::resilience {

using detail::sleep_really;

void Clock::sleep_until(Moment moment, const std::stop_token& stop) {
  std::stop_source woken;
  const std::stop_callback on_stop(stop, [&woken] { woken.request_stop(); });
  const AlarmId alarm = at(moment, [woken]() mutable { woken.request_stop(); });
  sleep_really(never, woken.get_token());
  cancel(alarm);
}

struct ManualClock::State {
  Date start;
  std::mutex mutex;
  Moment now{};
  detail::AlarmQueue alarms;
};

ManualClock::ManualClock(Date start) : state_(std::make_unique<State>()) { state_->start = start; }

ManualClock::~ManualClock() = default;

Moment ManualClock::now() {
  const std::lock_guard lock(state_->mutex);
  return state_->now;
}

Date ManualClock::date() {
  const Moment date = later(Moment(state_->start.time_since_epoch()), now().time_since_epoch());
  return Date(std::chrono::duration_cast<Date::duration>(date.time_since_epoch()));
}

Clock::AlarmId ManualClock::at(Moment moment, std::function<void()> ring) {
  const std::lock_guard lock(state_->mutex);
  return state_->alarms.add(moment, std::move(ring));
}

void ManualClock::cancel(AlarmId alarm) {
  std::function<void()> dropped;
  const std::lock_guard lock(state_->mutex);
  dropped = state_->alarms.take(alarm);
}

void ManualClock::sleep_until(Moment moment, const std::stop_token& stop) {
  // Only a stop can end an endless sleep, and time must not jump to its end meanwhile.
  if (moment == never) return sleep_really(never, stop);
  while (!stop.stop_requested()) {
    if (ring_next_by(moment)) continue;
    const std::lock_guard lock(state_->mutex);
    state_->now = std::max(state_->now, moment);
    return;
  }
}

void ManualClock::advance(Duration by) { sleep_until(std::min(later(now(), by), never - Duration(1)), {}); }

bool ManualClock::ring_next() { return ring_next_by(never); }

bool ManualClock::ring_next_by(Moment limit) {
  std::unique_lock lock(state_->mutex);
  const Moment moment = state_->alarms.first();
  if (moment == never || moment > limit) return false;
  state_->now = std::max(state_->now, moment);
  const std::function<void()> ring = state_->alarms.take_first();
  lock.unlock();
  ring();
  return true;
}

}  // namespace brownout::resilience
