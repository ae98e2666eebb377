#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cmath>
#include <memory>
#include <system_error>

#include <brownout/resilience/context.hpp>
#include <brownout/resilience/detail/nest.hpp>
#include <fmt/format.h>

#include "draw.hpp"

namespace brownout::resilience {

Random seeded_random(std::uint64_t seed) {
  // SplitMix64: its state is a counter, so threads can share it without a lock.
  return [state = std::make_shared<std::atomic<std::uint64_t>>(seed)] {
    constexpr std::uint64_t step = 0x9e3779b97f4a7c15;
    std::uint64_t bits = state->fetch_add(step, std::memory_order_relaxed) + step;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    bits ^= bits >> 31;
    return static_cast<double>(bits >> 11) * 0x1p-53;
  };
}

double detail::draw(const Random& random) {
  if (!random) {
    // Straight from the system, so that processes forked from one parent do not share keys or jitter.
    std::uint32_t bits = 0;
    if (::getentropy(&bits, sizeof bits) != 0)
      throw std::system_error(errno, std::generic_category(), "getentropy");
    return static_cast<double>(bits) * 0x1p-32;
  }
  const double number = random();
  return number >= 0 ? std::min(number, std::nextafter(1.0, 0.0)) : 0;
}

std::string new_key(const Random& random) {
  std::string key;
  for (int word = 0; word < 4; ++word) {
    key += fmt::format("{:08x}", static_cast<std::uint32_t>(detail::draw(random) * 0x1p32));
  }
  return key;
}

const std::string& Attempt::key() const { return shared_ ? shared_->key() : call_->key; }

std::optional<Duration> Attempt::time_left() const {
  if (deadline_ == never) return std::nullopt;
  return std::max(deadline_ - clock_of(*call_).now(), Duration::zero());
}

bool Attempt::sleep(Duration duration) const {
  Clock& clock = clock_of(*call_);
  clock.sleep_until(later(clock.now(), duration), stop_);
  return !stop_.stop_requested();
}

Context Attempt::context() const {
  Context nested = *call_;
  nested.stop = stop_;
  nested.deadline = deadline_;
  if (deadline_ < call_->deadline) nested.inherited.policy_deadline = deadline_;
  if (!shared_) return nested;
  nested.key = key();
  detail::Inherited& inherited = nested.inherited;
  // An undo is made as a keyed write whatever its step was, and has the step's word on keys.
  inherited.key_honoured =
      shared_->effect() == Effect::keyed_write && (!inherited.undoing || inherited.key_honoured);
  inherited.key_is_fresh = false;
  inherited.enclosure = {shared_->nest(), number_};
  return nested;
}

}  // namespace brownout::resilience
