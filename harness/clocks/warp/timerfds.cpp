#include "harness/clocks/warp/timerfds.hpp"

#include <sys/timerfd.h>

namespace brownout::warp {
namespace {

/// Further off than `never`, so that a parked timer is known by its setting.
constexpr Duration parked = never + never / 2;

Duration span_of(const timespec& span) {
  return span.tv_sec >= parked / std::chrono::seconds{1} ? parked
                                                         : Duration{span.tv_sec * WARP_SECOND + span.tv_nsec};
}

timespec timespec_of(Duration span) { return {span.count() / WARP_SECOND, span.count() % WARP_SECOND}; }

itimerspec setting_of(const Descriptor& timer) {
  itimerspec setting{};
  if (timerfd_gettime(timer.number(), &setting) != 0) fail_to("read a timerfd");
  return setting;
}

void set_timerfd(const Descriptor& timer, Duration left, Duration interval) {
  const itimerspec setting{timespec_of(interval), timespec_of(left)};
  if (timerfd_settime(timer.number(), 0, &setting, nullptr) != 0) fail_to("set a timerfd");
}

}  // namespace

void Timerfds::add(const SharedPage& page, pid_t pid, int number, std::string_view info,
                   const std::string& holder, IdleState& idle_state) {
  if (info.find("it_value: (0, 0)") != std::string_view::npos &&
      info.find("it_interval: (0, 0)") != std::string_view::npos) {
    return;
  }
  // The shim turns every moment into a span.
  if (number_after(info, "settime flags:") != 0) {
    return idle_state.doubt_because(holder + " sets a timerfd without the C library");
  }
  // Setting it again would lose them.
  if (number_after(info, "ticks:") != 0)
    return idle_state.doubt_because(holder + " leaves a timerfd's ticks unread");
  Descriptor descriptor = borrow_descriptor(pid, number);
  if (!descriptor) {
    return idle_state.doubt_because(holder +
                                    " uses a timerfd, and this system forbids moving it (pidfd_getfd)");
  }
  const itimerspec setting = setting_of(descriptor);
  const Duration left = span_of(setting.it_value);
  if (left == Duration{} || left >= never) return;
  timers_.push_back({std::move(descriptor), page.now() + left, span_of(setting.it_interval)});
  idle_state.wakes_at(timers_.back().deadline);
}

void Timerfds::park() {
  // Several descriptors may stand for one timer, which must fire only once.
  std::vector<Timer> stopped;
  for (Timer& timer : timers_) {
    const Duration left = span_of(setting_of(timer.descriptor).it_value);
    if (left == Duration{} || left > never) continue;
    set_timerfd(timer.descriptor, parked, {});
    stopped.push_back(std::move(timer));
  }
  timers_ = std::move(stopped);
}

void Timerfds::resume(const SharedPage& page) {
  // The one that is due goes last, because it wakes the subject, which may then set the others.
  std::sort(timers_.begin(), timers_.end(),
            [](const Timer& a, const Timer& b) { return a.deadline > b.deadline; });
  for (const Timer& timer : timers_) {
    if (span_of(setting_of(timer.descriptor).it_value) <= never) continue;
    set_timerfd(timer.descriptor, std::max(timer.deadline - page.now(), Duration{1}), timer.interval);
  }
}

}  // namespace brownout::warp
