#include <fmt/format.h>

#include "harness/checks/check.hpp"

namespace brownout {
namespace {

void judge_conversation(const Evidence& evidence, Tally& tally) {
  for (const RunEvidence& run : evidence.runs) {
    // A request that is wrong with no fault is no matter of recovery, and gets a warning.
    const Exchange* struck = run.first_struck();
    for (const Exchange& request :
         std::span(run.run.exchanges).subspan(struck ? struck->id : run.run.exchanges.size())) {
      if (!request.detail.turn) continue;
      tally.judged();
      if (request.detail.refusal.empty()) continue;
      tally.fail({{fmt::format("after {} met a fault ({}), {} was refused: {}", describe(*struck),
                               answer_of(*struck), describe(request), request.detail.refusal),
                   "a result for each call"},
                  run.number,
                  request.call,
                  {struck->id, request.id}});
      break;
    }
  }
  tally.conclude("each tool call had its result", "no model was asked after a fault");
}

}  // namespace

const Check checks::conversation{
    .id = "conversation",
    .dimension = Dimension::recovery,
    .title = "A fault leaves the conversation whole",
    .why =
        "The providers refuse a conversation in which calls and results do not pair up, and so every later "
        "turn of it.",
    .fix = {"Breaks the conversation after a fault",
            "answer each tool call with a result under its id, also when the tool fails or does not exist, "
            "and drop a call only together with its result."},
    .judge = judge_conversation};

}  // namespace brownout
