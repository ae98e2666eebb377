#include <algorithm>
#include <condition_variable>
#include <map>
#include <mutex>
#include <thread>
#include <utility>

#include <brownout/resilience/clock.hpp>

namespace brownout::resilience {
namespace detail {

/// Alarms in the order of their moments, then of their setting. The owner locks, and destroys the functions
/// that it takes out only after unlocking, since they may own anything.
class AlarmQueue {
 public:
  Clock::AlarmId add(Moment moment, std::function<void()> ring) {
    moments_.emplace(++last_, moment);
    rings_.emplace(std::pair(moment, last_), std::move(ring));
    return last_;
  }

  std::function<void()> take(Clock::AlarmId alarm) {
    const auto moment = moments_.extract(alarm);
    if (!moment) return {};
    return std::move(rings_.extract({moment.mapped(), alarm}).mapped());
  }

  std::function<void()> take_first() { return take(rings_.begin()->first.second); }
  Moment first() const { return rings_.empty() ? never : rings_.begin()->first.first; }

 private:
  Clock::AlarmId last_ = 0;
  std::map<Clock::AlarmId, Moment> moments_;
  std::map<std::pair<Moment, Clock::AlarmId>, std::function<void()>> rings_;
};

}  // namespace detail

namespace {

/// Blocks until `stop` is requested or real time reaches `moment`.
void sleep_really(Moment moment, const std::stop_token& stop) {
  std::mutex mutex;
  std::condition_variable_any woken;
  std::unique_lock lock(mutex);
  woken.wait_until(lock, stop, moment, [] { return false; });
}

class RealClock final : public Clock {
 public:
  Moment now() override { return std::chrono::steady_clock::now(); }
  Date date() override { return std::chrono::system_clock::now(); }
  void sleep_until(Moment moment, const std::stop_token& stop) override { sleep_really(moment, stop); }

  AlarmId at(Moment moment, std::function<void()> ring) override {
    const std::lock_guard lock(mutex_);
    if (!ringer_.joinable()) ringer_ = std::jthread([this](const std::stop_token& stop) { ring_all(stop); });
    const AlarmId alarm = alarms_.add(moment, std::move(ring));
    if (moment < wakes_at_) changed_.notify_one();
    return alarm;
  }

  void cancel(AlarmId alarm) override {
    std::function<void()> dropped;
    const std::lock_guard lock(mutex_);
    dropped = alarms_.take(alarm);
  }

 private:
  void ring_all(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    while (!stop.stop_requested()) {
      wakes_at_ = alarms_.first();
      if (wakes_at_ > now()) {
        changed_.wait_until(lock, stop, wakes_at_, [this] { return alarms_.first() < wakes_at_; });
        continue;
      }
      std::function<void()> ring = alarms_.take_first();
      lock.unlock();
      std::exchange(ring, nullptr)();
      lock.lock();
    }
  }

  std::mutex mutex_;
  std::condition_variable_any changed_;
  detail::AlarmQueue alarms_;
  Moment wakes_at_ = never;
  std::jthread ringer_;
};

}  // namespace

void Clock::sleep_until(Moment moment, const std::stop_token& stop) {
  std::stop_source woken;
  const std::stop_callback on_stop(stop, [&woken] { woken.request_stop(); });
  const AlarmId alarm = at(moment, [woken]() mutable { woken.request_stop(); });
  sleep_really(never, woken.get_token());
  cancel(alarm);
}

Clock& real_clock() {
  static RealClock clock;
  return clock;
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
