#include <algorithm>

#include <brownout/resilience/detail/call_window.hpp>

namespace brownout::resilience::detail {

CallWindow::CallWindow(Duration span, int calls)
    : tick_length_(calls > 0 ? Duration::zero() : std::max(span / 10, Duration(1))),
      buckets_(calls > 0 ? std::min(calls, most_calls) : 10) {}

void CallWindow::add(bool failed, bool slow, Moment now) {
  ++added_;
  const std::int64_t tick = tick_at(now);
  const std::int64_t size = std::ssize(buckets_);
  Bucket& current = buckets_.at((tick % size + size) % size);
  if (current.tick != tick) current = {.tick = tick};
  ++current.totals.calls;
  current.totals.failed += failed ? 1 : 0;
  current.totals.slow += slow ? 1 : 0;
}

CallWindow::Totals CallWindow::totals(Moment now) const {
  const std::int64_t gone = tick_at(now) - std::ssize(buckets_);
  Totals sum;
  for (const Bucket& bucket : buckets_) {
    if (bucket.tick <= gone) continue;
    sum.calls += bucket.totals.calls;
    sum.failed += bucket.totals.failed;
    sum.slow += bucket.totals.slow;
  }
  return sum;
}

void CallWindow::clear() { std::ranges::fill(buckets_, Bucket()); }

std::int64_t CallWindow::tick_at(Moment now) const {
  return tick_length_ == Duration::zero() ? added_ : now.time_since_epoch() / tick_length_;
}

}  // namespace brownout::resilience::detail
