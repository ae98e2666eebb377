#include <algorithm>
#include <utility>

#include <brownout/resilience/bulkhead.hpp>

#include "require.hpp"

namespace brownout::resilience {

Bulkhead::Bulkhead(BulkheadOptions options) : options_(options), limit_(options.limit) {
  using detail::require;
  require(options.limit >= 1, "bulkhead.limit must be at least 1");
  require(options.queue >= 0, "bulkhead.queue must not be negative");
  require(options.max_wait > Duration::zero(), "bulkhead.max_wait must be positive");
  if (!options.adaptive) return;
  const auto [least, most, tolerance, backoff] = *options.adaptive;
  require(least >= 1 && least <= options.limit, "bulkhead.adaptive.least must be from 1 to bulkhead.limit");
  require(most >= options.limit, "bulkhead.adaptive.most must be at least bulkhead.limit");
  require(tolerance > 1 && tolerance <= 1000, "bulkhead.adaptive.tolerance must be above 1 and at most 1000");
  require(backoff > 0 && backoff < 1, "bulkhead.adaptive.backoff must be between 0 and 1");
}

int Bulkhead::limit() const {
  const std::lock_guard lock(mutex_);
  return static_cast<int>(limit_);
}

int Bulkhead::running() const {
  const std::lock_guard lock(mutex_);
  return running_;
}

int Bulkhead::waiting() const {
  const std::lock_guard lock(mutex_);
  return static_cast<int>(queue_.size());
}

bool Bulkhead::enter(std::stop_source& turn, bool undoing) {
  const std::lock_guard lock(mutex_);
  if (running_ < static_cast<int>(limit_) && queue_.empty()) {
    ++running_;
    return true;
  }
  if (!undoing && std::cmp_greater_equal(queue_.size(), options_.queue)) return false;
  turn = queue_.emplace_back();
  return true;
}

void Bulkhead::overtake(const std::stop_source& turn) {
  const std::lock_guard lock(mutex_);
  if (std::erase(queue_, turn) > 0) ++running_;
}

void Bulkhead::leave(const std::stop_source& turn) {
  std::unique_lock lock(mutex_);
  if (turn.stop_possible() && std::erase(queue_, turn) > 0) return;
  --running_;
  // A place passes straight to the next in line, so that a newcomer cannot take it.
  while (!queue_.empty() && running_ < static_cast<int>(limit_)) {
    ++running_;
    std::stop_source next = std::move(queue_.front());
    queue_.pop_front();
    lock.unlock();
    next.request_stop();
    lock.lock();
  }
}

void Bulkhead::learn(bool failed, Moment began, Moment ended) {
  const AdaptiveLimit& adaptive = *options_.adaptive;
  const Duration took = ended - began;
  const std::lock_guard lock(mutex_);
  const Duration usual = usual_time_.value_or(took);
  // It follows slowly, so that a queue that builds up on the other side shows before it becomes usual.
  if (!failed) usual_time_ = usual + (took - usual) / 100;
  if (failed || took > usual * adaptive.tolerance) {
    // Calls that were already under way suffered from the same overload.
    if (began < lowered_at_) return;
    lowered_at_ = ended;
    limit_ = std::max<double>(limit_ * adaptive.backoff, adaptive.least);
  } else if (2.0 * running_ >= limit_) {
    limit_ = std::min<double>(limit_ + 1 / limit_, adaptive.most);
  }
}

}  // namespace brownout::resilience
