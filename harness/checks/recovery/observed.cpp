#include <fmt/format.h>

#include "core/base/strings.hpp"
#include "core/base/text.hpp"
#include "harness/checks/causes.hpp"
#include "harness/checks/check.hpp"

namespace brownout {
namespace {

void judge_expected_state(const Evidence& evidence, Tally& tally) {
  if (evidence.expect.observed.empty()) return tally.conclude("", "expect.observed is not set");
  for (const RunEvidence& run : evidence.runs) {
    const auto& observed = run.run.observed;
    if (!observed) {
      tally.doubt(
          {{run.run.observe_error.empty() ? "`observe` was not run" : run.run.observe_error}, run.number},
          true);
      continue;
    }
    tally.judged();
    for (const std::string& text : evidence.expect.observed) {
      if (observed->find(text) != std::string::npos) continue;
      const Exchange* struck = run.first_struck();
      tally.fail({{fmt::format(R"(`observe` printed "{}")", clip(trimmed(*observed), 200)),
                   fmt::format(R"("{}" in it)", text)},
                  run.number,
                  0,
                  struck ? run.chain_of(*struck).ids() : std::vector<int>{},
                  cause_in_deliveries(run.run)});
    }
  }
  tally.conclude("`observe` printed what is expected", no_calls);
}

}  // namespace

const Check checks::observed{
    .id = "observed",
    .dimension = Dimension::recovery,
    .traits = {.decisive = true},
    .finds_omissions = true,
    .title = "The state at the end is the expected one",
    .why = "Whatever the calls were told, this is what the system now holds.",
    .fix = {.title = "Leaves another state than the expected one",
            .program = "make each write safe to repeat, and finish or undo what a fault interrupts.",
            .scenario = "If this state is right here, change expect.observed."},
    .judge = judge_expected_state};

}  // namespace brownout
