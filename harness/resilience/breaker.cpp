#include <algorithm>

#include <brownout/resilience/breaker.hpp>

#include "require.hpp"

namespace brownout::resilience {

Breaker::Breaker(BreakerOptions options) : options_(options) {
  using detail::require;
  require(options.after >= 1, "breaker.after must be at least 1");
  require(options.cooldown > Duration::zero(), "breaker.cooldown must be positive");
  require(options.probes >= 1, "breaker.probes must be at least 1");
  if (!options.rate) return;
  require(options.rate->ratio > 0 && options.rate->ratio <= 1,
          "breaker.rate.ratio must be above 0 and at most 1");
  require(options.rate->window > Duration::zero(), "breaker.rate.window must be positive");
  require(options.rate->min_calls >= 1, "breaker.rate.min_calls must be at least 1");
}

BreakerState Breaker::state() const {
  const std::lock_guard lock(mutex_);
  return state_;
}

Breaker::Admission Breaker::admit(Clock& clock) {
  if (const Era era = healthy_era_.load(std::memory_order_acquire); era != 0) return {.era = era};
  const Moment now = clock.now();
  const std::lock_guard lock(mutex_);
  if (state_ == BreakerState::closed) return {.era = era_};
  const bool was_open = state_ == BreakerState::open;
  if (was_open && now < reopens_) return {.retry_after = reopens_ - now};
  if (was_open) enter(BreakerState::half_open, now);
  if (probing_ == options_.probes) return {};
  ++probing_;
  return {.era = era_, .half_opened = was_open};
}

std::optional<BreakerState> Breaker::record(Era era, Verdict verdict, Clock& clock) {
  const bool nothing_to_count =
      verdict == Verdict::neither || (verdict == Verdict::success && !options_.rate);
  if (nothing_to_count && healthy_era_.load(std::memory_order_acquire) == era) return std::nullopt;
  const Moment now = verdict == Verdict::neither ? Moment() : clock.now();
  const std::lock_guard lock(mutex_);
  if (era != era_) return std::nullopt;
  if (state_ == BreakerState::half_open) --probing_;
  if (verdict == Verdict::neither) return std::nullopt;
  const bool failed = verdict == Verdict::failure;
  if (state_ == BreakerState::half_open)
    return enter(failed ? BreakerState::open : BreakerState::closed, now);
  if (trips(failed, now)) return enter(BreakerState::open, now);
  return std::nullopt;
}

bool Breaker::trips(bool failed, Moment now) {
  if (!options_.rate) {
    failures_ = failed ? failures_ + 1 : 0;
    healthy_era_.store(failed ? 0 : era_, std::memory_order_release);
    return failures_ >= options_.after;
  }
  const auto size = static_cast<std::int64_t>(buckets_.size());
  const std::int64_t tick = now.time_since_epoch() / std::max(options_.rate->window / size, Duration(1));
  Bucket& current = buckets_.at((tick % size + size) % size);
  if (current.tick != tick) current = {.tick = tick};
  ++current.calls;
  if (!failed) return false;
  ++current.failures;
  Bucket total;
  for (const Bucket& bucket : buckets_) {
    if (bucket.tick <= tick - size) continue;
    total.calls += bucket.calls;
    total.failures += bucket.failures;
  }
  return total.calls >= options_.rate->min_calls &&
         static_cast<double>(total.failures) / static_cast<double>(total.calls) >= options_.rate->ratio;
}

BreakerState Breaker::enter(BreakerState state, Moment now) {
  state_ = state;
  ++era_;
  failures_ = 0;
  probing_ = 0;
  buckets_ = {};
  reopens_ = later(now, options_.cooldown);
  healthy_era_.store(state == BreakerState::closed ? era_ : 0, std::memory_order_release);
  return state;
}

}  // namespace brownout::resilience
