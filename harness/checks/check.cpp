#include "harness/checks/check.hpp"

namespace brownout {

void Tally::fail(Violation violation) {
  if (failures++ == 0) finding = std::move(violation);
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
  if (status != Status::skip) return;
  if (judged_ > 0) status = Status::pass;
  finding.message.seen = judged_ > 0 ? std::move(passed) : std::string(obstacle.empty() ? nothing : obstacle);
}

}  // namespace brownout
