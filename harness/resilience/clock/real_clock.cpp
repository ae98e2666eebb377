#include <pthread.h>

#include <system_error>
#include <vector>

#include <brownout/resilience/detail/immortal.hpp>

#include "alarm_queue.hpp"

namespace brownout::resilience {
namespace {

/// Rings alarms in real time. One thread watches the queue. When an alarm is due it hands the watch to
/// another and rings, so that a slow stop callback delays no other alarm.
class Ringers {
 public:
  Ringers() = default;

  /// For the child of a fork, which has only the thread that forked. The parent's threads and condition
  /// variables cannot be used or destroyed there.
  explicit Ringers(Ringers* parent) : parent_(parent), alarms_(parent->alarms_.take_own()) {}

  std::mutex& mutex() { return mutex_; }

  Clock::AlarmId add(Moment moment, std::function<void()> ring) {
    const std::lock_guard lock(mutex_);
    if (threads_.empty()) hire();
    const Clock::AlarmId alarm = alarms_.add(moment, std::move(ring));
    if (moment < wakes_at_) changed_.notify_all();
    return alarm;
  }

  void cancel(Clock::AlarmId alarm) {
    std::function<void()> dropped;
    const std::lock_guard lock(mutex_);
    dropped = alarms_.take(alarm);
  }

  void watch_inherited_alarms() {
    if (!parent_) return;
    const std::lock_guard lock(mutex_);
    if (threads_.empty() && alarms_.first() != never) hire();
  }

  /// Joins the threads, unless a call still needs them. A later alarm starts new ones.
  void dismiss() {
    std::unique_lock lock(mutex_);
    if (alarms_.first() != never || idle_ < threads_.size()) return;
    std::vector<std::thread> leaving = std::exchange(threads_, {});
    ++crew_;
    idle_ = 0;
    watched_ = false;
    changed_.notify_all();
    vacancy_.notify_all();
    lock.unlock();
    for (std::thread& thread : leaving) thread.join();
  }

 private:
  static constexpr std::size_t most_threads = 64;

  void hire() {
    threads_.emplace_back([this, crew = crew_] { work(crew); });
    ++idle_;
  }

  void work(int crew) {
    std::unique_lock lock(mutex_);
    while (watch_until_due(lock, crew)) {
      std::function<void()> ring = alarms_.take_first();
      hand_on_the_watch();
      lock.unlock();
      std::exchange(ring, nullptr)();
      lock.lock();
      ++idle_;
    }
  }

  /// False if the thread is dismissed.
  bool watch_until_due(std::unique_lock<std::mutex>& lock, int crew) {
    vacancy_.wait(lock, [&] { return !watched_ || crew != crew_; });
    while (crew == crew_) {
      watched_ = true;
      wakes_at_ = alarms_.first();
      if (wakes_at_ <= std::chrono::steady_clock::now()) return true;
      wakes_at_ == never ? changed_.wait(lock) : void(changed_.wait_until(lock, Moment(wakes_at_)));
    }
    return false;
  }

  void hand_on_the_watch() {
    watched_ = false;
    vacancy_.notify_one();
    if (--idle_ > 0 || threads_.size() == most_threads) return;
    try {
      hire();
    } catch (const std::system_error&) {
      return;  // the system has no thread to spare, so the next alarm waits for this one
    }
  }

  Ringers* parent_ = nullptr;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::condition_variable vacancy_;
  detail::AlarmQueue alarms_;
  std::vector<std::thread> threads_;
  std::size_t idle_ = 0;  ///< threads that are not ringing
  bool watched_ = false;
  int crew_ = 0;
  Moment wakes_at_ = never;
};

/// Never destroyed: a global's destructor may still make a call.
Ringers* process_ringers = nullptr;

/// Keeps the ringers in step with the process: through forks, and to its exit or the library's unloading.
struct RingersLifetime {
  RingersLifetime() {
    process_ringers = &detail::immortal<Ringers>();
    ::pthread_atfork([] { process_ringers->mutex().lock(); }, [] { process_ringers->mutex().unlock(); },
                     [] {
                       process_ringers->mutex().unlock();
                       process_ringers = new Ringers(process_ringers);
                     });
  }
  ~RingersLifetime() { process_ringers->dismiss(); }
};

class RealClock final : public Clock {
 public:
  RealClock() { static const RingersLifetime lifetime; }

  Moment now() override { return std::chrono::steady_clock::now(); }
  Date date() override { return std::chrono::system_clock::now(); }
  AlarmId at(Moment moment, std::function<void()> ring) override {
    return process_ringers->add(moment, std::move(ring));
  }
  void cancel(AlarmId alarm) override { process_ringers->cancel(alarm); }

  void sleep_until(Moment moment, const std::stop_token& stop) override {
    process_ringers->watch_inherited_alarms();
    detail::sleep_really(moment, stop);
  }
};

}  // namespace

Clock& real_clock() { return detail::immortal<RealClock>(); }

}  // namespace brownout::resilience
