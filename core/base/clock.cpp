#include "core/base/clock.hpp"

namespace brownout {

Clock::AlarmId Clock::at(Duration moment, std::function<void()> ring) {
  const AlarmId id{moment, ++alarms_set_};
  alarms_.emplace(id, std::move(ring));
  return id;
}

std::optional<Duration> Clock::next_alarm() const {
  if (alarms_.empty()) return std::nullopt;
  return alarms_.begin()->first.first;
}

bool Clock::ring_one() {
  if (alarms_.empty() || alarms_.begin()->first.first > now()) return false;
  const auto alarm = alarms_.extract(alarms_.begin());
  alarm.mapped()();
  return true;
}

void Alarm::set(Duration moment, std::function<void()> ring) {
  cancel();
  id_ = clock_.at(moment, std::move(ring));
}

void Alarm::cancel() {
  if (id_) clock_.cancel(*std::exchange(id_, std::nullopt));
}

}  // namespace brownout
