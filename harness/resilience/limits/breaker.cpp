#include <brownout/resilience/breaker.hpp>

#include "require.hpp"

namespace brownout::resilience {

Breaker::Breaker(BreakerOptions options)
    : options_(options),
      window_(options.rate.value_or(FailureRate()).window, options.rate.value_or(FailureRate()).calls) {
  using detail::require;
  require(options.after >= 1, "breaker.after must be at least 1");
  require(options.cooldown > Duration::zero(), "breaker.cooldown must be positive");
  require(options.probes >= 1, "breaker.probes must be at least 1");
  require(options.successes >= 1, "breaker.successes must be at least 1");
  if (options.slow) {
    require(options.slow->after > Duration::zero(), "breaker.slow.after must be positive");
    require(options.slow->ratio > 0 && options.slow->ratio <= 1,
            "breaker.slow.ratio must be above 0 and at most 1");
  }
  if (!options.rate) return;
  require(options.rate->calls == 0 || (options.rate->calls >= options.rate->min_calls &&
                                       options.rate->calls <= detail::CallWindow::most_calls),
          "breaker.rate.calls must be 0, or from breaker.rate.min_calls to 10000");
  require(options.rate->ratio > 0 && options.rate->ratio <= 1,
          "breaker.rate.ratio must be above 0 and at most 1");
  require(options.rate->window > Duration::zero(), "breaker.rate.window must be positive");
  require(options.rate->min_calls >= 1, "breaker.rate.min_calls must be at least 1");
}

BreakerState Breaker::state() const {
  const std::lock_guard lock(mutex_);
  return state_;
}

void Breaker::open() {
  const std::lock_guard lock(mutex_);
  enter(BreakerState::open, never);
}

void Breaker::close() {
  const std::lock_guard lock(mutex_);
  enter(BreakerState::closed, never);
}

bool Breaker::is_current(Era era) const {
  if (healthy_era_.load(std::memory_order_acquire) == era) return true;
  const std::lock_guard lock(mutex_);
  return era == era_;
}

Breaker::Admission Breaker::admit(Clock& clock) {
  if (const Era era = healthy_era_.load(std::memory_order_acquire); era != 0) return {.era = era};
  const Moment now = clock.now();
  const std::lock_guard lock(mutex_);
  if (state_ == BreakerState::closed) return {.era = era_};
  const bool was_open = state_ == BreakerState::open;
  if (was_open && reopens_ == never) return {};
  if (was_open && now < reopens_) return {.retry_after = reopens_ - now};
  if (was_open) enter(BreakerState::half_open, now);
  if (probing_ == options_.probes) return {};
  ++probing_;
  return {.era = era_, .half_opened = was_open};
}

std::optional<BreakerState> Breaker::record(Era era, Verdict verdict, Duration took, Clock& clock) {
  const bool slow = options_.slow && took >= options_.slow->after;
  const bool says_nothing = verdict == Verdict::neither && !slow;
  const bool nothing_to_count =
      says_nothing || (verdict == Verdict::success && !options_.rate && !options_.slow);
  if (nothing_to_count && healthy_era_.load(std::memory_order_acquire) == era) return std::nullopt;
  const Moment now = says_nothing ? Moment() : clock.now();
  const std::lock_guard lock(mutex_);
  if (era != era_) return std::nullopt;
  if (state_ == BreakerState::half_open) --probing_;
  if (says_nothing) return std::nullopt;
  const bool failed = verdict == Verdict::failure;
  if (state_ == BreakerState::half_open ? failed || slow : trips(failed, slow, now))
    return enter(BreakerState::open, now);
  if (state_ == BreakerState::half_open && ++good_probes_ >= options_.successes)
    return enter(BreakerState::closed, now);
  return std::nullopt;
}

bool Breaker::trips(bool failed, bool slow, Moment now) {
  if (!options_.rate) {
    failures_ = failed ? failures_ + 1 : 0;
    healthy_era_.store(failed ? 0 : era_, std::memory_order_release);
    if (failures_ >= options_.after) return true;
  }
  window_.add(failed, slow, now);
  if (!failed && !slow) return false;
  const detail::CallWindow::Totals totals = window_.totals(now);
  if (totals.calls < options_.rate.value_or(FailureRate()).min_calls) return false;
  const auto share = [&](std::int64_t some) {
    return static_cast<double>(some) / static_cast<double>(totals.calls);
  };
  return (options_.rate && share(totals.failed) >= options_.rate->ratio) ||
         (options_.slow && share(totals.slow) >= options_.slow->ratio);
}

BreakerState Breaker::enter(BreakerState state, Moment now) {
  state_ = state;
  ++era_;
  failures_ = 0;
  probing_ = 0;
  good_probes_ = 0;
  window_.clear();
  reopens_ = later(now, options_.cooldown);
  healthy_era_.store(state == BreakerState::closed ? era_ : 0, std::memory_order_release);
  return state;
}

}  // namespace brownout::resilience
