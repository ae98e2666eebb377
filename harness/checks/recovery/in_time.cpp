#include <algorithm>

#include <fmt/format.h>

#include "harness/checks/check.hpp"

namespace brownout {
namespace {

void judge_in_time(const Evidence& evidence, Tally& tally) {
  if (!evidence.expect.within) return tally.conclude("", "expect.within is not set");
  const Duration within = *evidence.expect.within;
  Duration longest{};
  each_call(evidence, [&](const RunEvidence& run, const Call& call, int number) {
    tally.judged();
    const Duration took = call.end - call.start;
    longest = std::max(longest, took);
    if (took <= within + evidence.allowance) return;
    const auto& chains = run.chains_in_call[number];
    const auto span_of = [](const Chain* chain) { return chain->end() - chain->first().start; };
    tally.fail({{fmt::format("the call took {}", format_duration(took)),
                 fmt::format("at most {}", format_duration(within))},
                run.number,
                number,
                chains.empty() ? std::vector<int>{} : std::ranges::max(chains, {}, span_of)->ids(),
                {},
                troubled_routes(run, number)});
  });
  tally.doubt_without_calls();
  tally.conclude(fmt::format("the longest call took {}, of {} allowed", format_duration(longest),
                             format_duration(within)),
                 no_calls);
}

}  // namespace

const Check checks::in_time{
    .id = "in_time",
    .dimension = Dimension::recovery,
    .measures_time = true,
    .title = "Calls end within the time allowed",
    .why = "Timeouts and waits add up, and the caller has often given up before they are over.",
    .fix = {"Takes too long", "put one deadline over all attempts and waits, or shorten them."},
    .judge = judge_in_time};

}  // namespace brownout
