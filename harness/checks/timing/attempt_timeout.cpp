#include <algorithm>

#include <fmt/format.h>

#include "harness/checks/check.hpp"

namespace brownout {
namespace {

bool was_kept_waiting(const Exchange& exchange) {
  const bool slowed = exchange.symptom == Symptom::slow || exchange.symptom == Symptom::hang;
  return slowed || exchange.ending == Ending::client_left || exchange.ending == Ending::open;
}

void judge_attempt_timeout(const Evidence& evidence, Tally& tally) {
  Duration longest{};
  for (const auto& run : evidence.runs) {
    for (const auto& exchange : run.run.exchanges) {
      const auto timeout = evidence.expect.policy_for(exchange).timeout;
      if (!timeout) continue;
      const Duration held = exchange.end - exchange.start;
      if (held > *timeout + evidence.allowance) {
        tally.fail({{fmt::format("the client held {} for {}", describe(exchange), format_duration(held)),
                     fmt::format("it to leave after {}", format_duration(*timeout))},
                    run.number,
                    exchange.call,
                    {exchange.id}});
      } else if (was_kept_waiting(exchange)) {
        tally.judged();
        longest = std::max(longest, held);
      }
    }
  }
  tally.conclude(fmt::format("the longest attempt was held for {}", format_duration(longest)),
                 "no timeout is declared, or no attempt was kept waiting");
}

}  // namespace

const Check checks::attempt_timeout{
    .id = "attempt_timeout",
    .dimension = Dimension::timing,
    .title = "An attempt is given up at its timeout",
    .why = "An upstream that is slow ties up a thread and a connection for every call that waits on it.",
    .fix =
        "time the whole attempt, to the last byte and not each read, and close the connection when the time "
        "is up.",
    .judge = judge_attempt_timeout};

}  // namespace brownout
