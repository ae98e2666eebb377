#include "harness/checks/recovery/after_outage.hpp"

#include <algorithm>

namespace brownout {

AfterOutage::AfterOutage(const Run& run, const Reference* reference, Duration allowance)
    : run_(run), allowance_(allowance) {
  const auto note_fault = [this](Duration from, Duration until) {
    start_ = std::min(start_, from);
    end_ = std::max(end_.value_or(until), until);
  };
  for (const Exchange& exchange : run.exchanges) {
    if (!exchange.fault.empty()) note_fault(exchange.start, exchange.start);
  }
  for (const FaultWindow& window : run.windows) note_fault(window.from, window.until);
  double calls = 0;
  const auto note_call = [&](const Call& call) {
    ++calls;
    if (call.outcome != Outcome::success) return void(++usual_failures_);
    usual_ = std::max(usual_.value_or(Duration::zero()), call.end - call.start);
  };
  for (const Call& call : run.calls) {
    if (call.end < start_) note_call(call);
  }
  if (reference) std::ranges::for_each(reference->runs[0].calls, note_call);
  usual_failures_ /= std::max(calls, 1.0);
}

std::span<const Call> AfterOutage::calls_from(Duration moment) const {
  return {std::ranges::lower_bound(run_.calls, moment, {}, &Call::start), run_.calls.end()};
}

bool AfterOutage::is_slow(const Call& call) const {
  return usual_ && call.end - call.start > 2 * *usual_ + std::chrono::milliseconds{500} + allowance_;
}

bool AfterOutage::are_too_many(std::size_t unwell, std::size_t calls) const {
  constexpr double by_chance = 0.05;
  return static_cast<double>(unwell) > (usual_failures_ + by_chance) * static_cast<double>(calls);
}

std::optional<Duration> AfterOutage::time_to_recover() const {
  std::optional<Duration> soonest;
  std::size_t unwell = 0;
  std::size_t calls = 0;
  for (auto call = run_.calls.rbegin(); end_ && call != run_.calls.rend(); ++call) {
    // One that sat the outage out is slow for that reason.
    const bool is_good = call->start < *end_ ? call->outcome == Outcome::success : is_well(*call);
    if (call->start >= *end_) {
      ++calls;
      unwell += is_good ? 0 : 1;
    }
    if (is_good && call->end >= *end_ && !are_too_many(unwell, calls))
      soonest = std::min(soonest.value_or(forever), call->end - *end_);
  }
  return soonest;
}

}  // namespace brownout
