#include "harness/checks/recovery/after_outage.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "core/base/strings.hpp"
#include "harness/checks/causes.hpp"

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

void judge_later_calls(const Evidence& evidence, const RunEvidence& run, Tally& tally) {
  const auto within = evidence.expect.recovers_within;
  const AfterOutage outage(run.run, evidence.reference, evidence.allowance);
  if (!outage.end() || (!within && (run.run.concurrency < 2 || run.run.calls.front().polled))) return;
  const Duration grace = within.value_or(std::max<Duration>(outage.length(), std::chrono::seconds{10}));
  const auto later = outage.calls_from(*outage.end() + grace);
  if (later.empty() && within)
    return tally.doubt({{fmt::format("no call began {} after the last fault. Raise load.calls or load.every",
                                     format_duration(grace))},
                        run.number},
                       true);
  if (later.empty()) return;
  if (!outage.usual() && within) tally.ask(Question::reference);
  tally.judged();
  const auto is_unwell = [&](const Call& call) {
    return within ? !outage.is_well(call) : outage.is_slow(call);
  };
  const auto unwell = static_cast<std::size_t>(std::ranges::count_if(later, is_unwell));
  if (!outage.are_too_many(unwell, later.size())) return;
  const Call& first = *std::ranges::find_if(later, is_unwell);
  const bool is_slow = outage.is_slow(first);
  const std::string how =
      is_slow ? fmt::format("took {} in place of {}", format_duration(first.end - first.start),
                            format_duration(*outage.usual()))
              : fmt::format("ended in {} ({})", name_of(first.outcome), first.detail);
  const Advice backlog{
      "Keeps a backlog long after the outage",
      "bound every queue, turn away what does not fit, and drop work whose caller can no longer be waiting."};
  tally.fail(
      {{fmt::format("of {} that began {} or more after the last fault, {} were not as before: the first {}",
                    counted(later.size(), "call"), format_duration(grace), unwell, how),
        "them to succeed as fast as before"},
       run.number,
       static_cast<int>(&first - run.run.calls.data()) + 1,
       run.first_struck() ? std::vector{run.first_struck()->id} : std::vector<int>{},
       is_slow ? backlog : causes::stays_broken});
}

}  // namespace brownout
