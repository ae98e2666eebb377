#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "harness/checks/check.hpp"

namespace brownout {
namespace {

void judge_status(const Evidence& evidence, Tally& tally) {
  const auto& statuses = evidence.expect.statuses;
  if (statuses.empty()) return tally.conclude("", "expect.status is not set");
  std::vector<std::string> names;
  std::ranges::transform(statuses, std::back_inserter(names), status_name);
  const auto wanted = fmt::format("{}", fmt::join(names, " or "));
  each_call(evidence, [&](const RunEvidence& run, const Call& call, int number) {
    if (call.ending == CallEnding::hung_up) return;
    if (call.status_is_untold)
      return tally.doubt(
          {{"a call was reported without its `status`, of which something is expected"}, run.number, number},
          true);
    if (call.status == 0 && (call.ending == CallEnding::killed || call.ending == CallEnding::real_time_limit))
      return tally.doubt({{"the call was ended before the service could answer it"}, run.number, number},
                         true);
    tally.judged();
    const auto covers = [&](const CountRange& range) {
      return call.status >= range.least && call.status <= range.most;
    };
    if (std::ranges::any_of(statuses, covers)) return;
    const auto& chains = run.chains_in_call[number];
    tally.fail({{call.status == 0 ? "the service did not answer the call"
                                  : fmt::format("the service answered {}", call.status),
                 wanted},
                run.number,
                number,
                chains.empty() ? std::vector<int>{} : chains.back()->ids(),
                {},
                troubled_routes(run, number)});
  });
  tally.doubt_without_calls();
  tally.conclude(fmt::format("{} got {}", counted(tally.judged_count(), "call"), wanted), no_calls);
}

}  // namespace

const Check checks::status{
    .id = "status",
    .dimension = Dimension::recovery,
    .traits = {.about_call = true},

    .title = "The service tells its caller the right status",
    .why = "The caller decides by the status whether to try again, to give up, or to blame its own request.",
    .fix = {.title = "Tells its caller the wrong status",
            .program = "answer 502, 503 or 504 when an upstream fails, and a 4xx only when the request "
                       "itself is wrong.",
            .scenario = "If this status is right here, add it to expect.status."},
    .judge = judge_status};

}  // namespace brownout
