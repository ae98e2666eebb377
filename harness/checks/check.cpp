#include "harness/checks/check.hpp"

#include <array>

#include <fmt/format.h>

namespace brownout {

std::span<const Check* const> all_checks() {
  using namespace checks;
  static constexpr std::array all{&outcome,
                                  &honest,
                                  &finishes,
                                  &in_time,
                                  &output,
                                  &connections,
                                  &requests,
                                  &stops_on_permanent,
                                  &same_request,
                                  &breaker,
                                  &verifies_certificate,
                                  &no_duplicates,
                                  &no_orphans,
                                  &no_stray_undo,
                                  &undo_order,
                                  &undo_retried,
                                  &stable_key,
                                  &effects,
                                  &backoff,
                                  &retry_after,
                                  &jitter,
                                  &attempt_limit,
                                  &attempt_timeout};
  return all;
}

void Tally::fail(Violation violation) {
  if (failures_++ == 0) finding = std::move(violation);
  status = Status::fail;
}

void Tally::undecided(Violation doubt) {
  if (status != Status::skip) return;
  finding = std::move(doubt);
  status = Status::inconclusive;
}

bool Tally::can_follow(const Chain& chain) {
  if (!chain.certain) cannot_judge(calls_are_mixed);
  return chain.certain;
}

void Tally::conclude(std::string passed, std::string_view nothing) {
  if (failures_ > 1) finding.message += fmt::format(" (and {} more like it)", failures_ - 1);
  if (status != Status::skip) return;
  if (judged_ > 0) status = Status::pass;
  finding.message = judged_ > 0 ? std::move(passed) : std::string(obstacle_.empty() ? nothing : obstacle_);
}

}  // namespace brownout
