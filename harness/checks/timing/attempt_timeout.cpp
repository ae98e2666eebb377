#include <algorithm>

#include <fmt/format.h>

#include "harness/checks/check.hpp"
#include "harness/checks/timing/schedule.hpp"

namespace brownout {
namespace {

bool was_kept_waiting(const Exchange& exchange) {
  const bool slowed = exchange.symptom == Symptom::slow || exchange.symptom == Symptom::hang;
  return slowed || exchange.ending == Ending::client_left || exchange.ending == Ending::open;
}

/// Where the client closes a socket only as it sends the next attempt, the wait between them is in the time
/// held.
bool may_include_wait(const Evidence& evidence, const Chain& chain, std::size_t index,
                      const ExpectedPolicy& policy) {
  const Exchange& attempt = *chain.attempts[index];
  if (index + 1 == chain.attempts.size() ||
      !left_for_next(attempt, *chain.attempts[index + 1], evidence.allowance))
    return false;
  const int place = static_cast<int>(index);
  const auto band = policy.retry.jitter && policy.retry.jitter->kind == ExpectedJitter::Kind::decorrelated
                        ? std::nullopt
                        : band_of(policy.retry, chain, {.latest_place = place}, evidence.allowance);
  return !band || attempt.end - attempt.start - band->high <= *policy.timeout + evidence.allowance;
}

void judge_attempt_timeout(const Evidence& evidence, Tally& tally) {
  Duration longest{};
  std::map<std::string, Duration> shortest =
      evidence.history.learnt.shortest_hold.value_or(decltype(shortest){});
  std::vector<std::pair<const RunEvidence*, const Exchange*>> unsure;
  const auto too_long = [&](const RunEvidence& run, const Exchange& attempt) {
    return Violation{{fmt::format("the client held {} for {}", describe(attempt),
                                  format_duration(attempt.end - attempt.start)),
                      "it to leave after " + format_duration(*evidence.expect.policy_for(attempt).timeout)},
                     run.number,
                     attempt.call,
                     {attempt.id}};
  };
  each_chain(evidence, [&](const RunEvidence& run, const Chain& chain) {
    for (std::size_t i = 0; i < chain.attempts.size(); ++i) {
      const Exchange& attempt = *chain.attempts[i];
      const ExpectedPolicy& policy = evidence.expect.policy_for(attempt);
      const Duration held = attempt.end - attempt.start;
      if (!policy.timeout || attempt.symptom == Symptom::crash) continue;
      if (held > *policy.timeout + evidence.allowance) {
        may_include_wait(evidence, chain, i, policy) ? void(unsure.emplace_back(&run, &attempt))
                                                     : tally.fail(too_long(run, attempt));
      } else if (was_kept_waiting(attempt)) {
        tally.judged();
        longest = std::max(longest, held);
        if (attempt.ending == Ending::client_left) shortest[attempt.route] = held;
      }
    }
  });
  for (const auto& [run, attempt] : unsure) {
    const auto known = shortest.find(attempt->route);
    Violation seen = too_long(*run, *attempt);
    if (known == shortest.end()) {
      tally.ask(Question::shortest_hold);
      seen.message = {
          seen.message.seen +
          ", but that may include its wait before the next attempt. Let the fault meet every attempt"};
      tally.doubt(std::move(seen), true);
    } else {
      known->second > *evidence.expect.policy_for(*attempt).timeout + evidence.allowance
          ? tally.fail(std::move(seen))
          : tally.judged();
    }
  }
  tally.conclude(fmt::format("the longest attempt was held for {}", format_duration(longest)),
                 "no timeout is declared, or no attempt was kept waiting");
}

}  // namespace

const Check checks::attempt_timeout{
    .id = "attempt_timeout",
    .dimension = Dimension::timing,
    .measures_time = true,
    .title = "An attempt is given up at its timeout",
    .why = "An upstream that is slow ties up a thread and a connection for every call that waits on it.",
    .fix =
        {"Waits for a reply beyond its timeout",
         "time the whole attempt, to the last byte and not each read, and close the connection when the time "
         "is up."},
    .judge = judge_attempt_timeout};

}  // namespace brownout
