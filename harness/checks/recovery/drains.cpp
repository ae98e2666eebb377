#include <algorithm>

#include "harness/checks/check.hpp"

namespace brownout {
namespace {

void judge_drains(const Evidence& evidence, Tally& tally) {
  each_call(evidence, [&](const RunEvidence& run, const Call& call, int number) {
    const auto signal = std::ranges::find_if(run.run.kills, [&](const Kill& kill) {
      return kill.signal == "SIGTERM" && kill.process.empty() && kill.at >= call.start && kill.at <= call.end;
    });
    if (!evidence.history.of_service || signal == run.run.kills.end()) return;
    // One that was still in the queue of its listener is lost by the best of servers.
    const auto& chains = run.chains_in_call[number];
    const auto begun =
        std::ranges::find_if(chains, [&](const Chain* chain) { return chain->first().start <= signal->at; });
    if (begun == chains.end() && run.run.calls.size() > 1) return;
    tally.judged();
    if (std::ranges::none_of(call.requests, &CallRequest::was_dropped)) return;
    const Exchange* struck = run.first_struck();
    tally.fail(
        {{"at SIGTERM the service dropped a request that it was working on", "it to answer that first"},
         run.number,
         number,
         struck ? std::vector{struck->id} : std::vector<int>{}});
  });
  tally.conclude("the service answered its requests before it stopped",
                 "no service was stopped in the middle of a call");
}

}  // namespace

const Check checks::drains{
    .id = "drains",
    .dimension = Dimension::recovery,
    .traits = {.about_call = true},
    .title = "A service finishes its requests before it stops",
    .why = "Every deploy sends SIGTERM, and each request that is dropped then is an error for its caller.",
    .fix = {.title = "Drops its requests at SIGTERM",
            .program = "on SIGTERM, stop listening, answer the requests in flight, and only then exit.",
            .skip_if = "all of its callers retry"},
    .judge = judge_drains};

}  // namespace brownout
