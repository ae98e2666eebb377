#include <utility>

#include <brownout/resilience/bulkhead.hpp>

#include "require.hpp"

namespace brownout::resilience {

Bulkhead::Bulkhead(BulkheadOptions options) : options_(options) {
  using detail::require;
  require(options.limit >= 1, "bulkhead.limit must be at least 1");
  require(options.queue >= 0, "bulkhead.queue must not be negative");
  require(options.max_wait > Duration::zero(), "bulkhead.max_wait must be positive");
}

int Bulkhead::running() const {
  const std::lock_guard lock(mutex_);
  return running_;
}

int Bulkhead::waiting() const {
  const std::lock_guard lock(mutex_);
  return static_cast<int>(queue_.size());
}

bool Bulkhead::enter(std::stop_source& turn) {
  const std::lock_guard lock(mutex_);
  if (running_ < options_.limit) {
    ++running_;
    return true;
  }
  if (std::cmp_greater_equal(queue_.size(), options_.queue)) return false;
  turn = queue_.emplace_back();
  return true;
}

void Bulkhead::leave(const std::stop_source& turn) {
  std::unique_lock lock(mutex_);
  if (turn.stop_possible() && std::erase(queue_, turn) > 0) return;
  if (queue_.empty()) {
    --running_;
    return;
  }
  // The place passes straight to the next in line, so that a newcomer cannot take it.
  std::stop_source next = std::move(queue_.front());
  queue_.pop_front();
  lock.unlock();
  next.request_stop();
}

}  // namespace brownout::resilience
