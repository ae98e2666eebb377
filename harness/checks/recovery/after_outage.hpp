#pragma once

#include <optional>
#include <span>

#include "harness/checks/evidence/evidence.hpp"
#include "harness/checks/tally.hpp"

namespace brownout {

/// The calls of a run that follow its faults, beside those that came before them.
class AfterOutage {
 public:
  /// The reference may be null.
  AfterOutage(const Run& run, const Reference* reference, Duration allowance);

  /// When the last fault ended. Nothing if there was none.
  std::optional<Duration> end() const { return end_; }
  Duration length() const { return *end_ - start_; }
  /// The slowest call with no fault, if there was one.
  std::optional<Duration> usual() const { return usual_; }

  std::span<const Call> calls_from(Duration moment) const;
  bool is_slow(const Call& call) const;
  bool is_well(const Call& call) const { return call.outcome == Outcome::success && !is_slow(call); }
  /// Whether so many of those calls are more than chance explains.
  bool are_too_many(std::size_t unwell, std::size_t calls) const;
  /// Until the first success after which the calls stay well. Nothing if they never do.
  std::optional<Duration> time_to_recover() const;

 private:
  const Run& run_;
  Duration allowance_;
  Duration start_ = forever;
  std::optional<Duration> end_;
  std::optional<Duration> usual_;
  double usual_failures_ = 0;  ///< as a share
};

/// Unless the scenario says when they are to be well, calls may fail fast for as long as a breaker likes. But
/// they are not to be slow for longer than the outage itself lasted.
void judge_later_calls(const Evidence& evidence, const RunEvidence& run, Tally& tally);

}  // namespace brownout
