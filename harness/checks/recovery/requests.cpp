#include "harness/checks/counts.hpp"

namespace brownout {
namespace {

void judge_requests(const Evidence& evidence, Tally& tally) {
  judge_counts(
      evidence, evidence.expect.requests, "request", true, [](const Run&, const Exchange&) { return 1; },
      tally);
  tally.conclude("each route got as many requests as expected", "expect.requests is not set");
}

}  // namespace

const Check checks::requests{
    .id = "requests",
    .dimension = Dimension::recovery,
    .finds_omissions = true,
    .title = "Each route gets the number of requests expected",
    .why = "Too many add load to an upstream in trouble; too few mean that a step or a retry was left out.",
    .fix = {"Sends more or fewer requests than expected",
            "find which step sends or skips these requests, or change expect.requests."},
    .judge = judge_requests};

}  // namespace brownout
