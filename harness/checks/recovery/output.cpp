#include <algorithm>

#include <fmt/format.h>

#include "harness/checks/check.hpp"

namespace brownout {
namespace {

void judge_output(const Evidence& evidence, Tally& tally) {
  const Expectations& expect = evidence.expect;
  if (expect.output_contains.empty() && expect.output_lacks.empty())
    return tally.conclude("", "nothing is expected of the output");
  each_call(evidence, [&](const RunEvidence& run, const Call& call, int number) {
    if (call.output_is_untold)
      return tally.doubt(
          {{"a call was reported without its `output`, of which something is expected"}, run.number, number},
          true);
    const auto has = [&](const std::string& text) { return std::ranges::count(call.found, text) > 0; };
    const auto missing = std::ranges::find_if_not(expect.output_contains, has);
    const auto unwanted = std::ranges::find_if(expect.output_lacks, has);
    tally.judged();
    if (unwanted != expect.output_lacks.end()) {
      tally.fail(
          {{fmt::format(R"(the output has "{}", which it should lack)", *unwanted)}, run.number, number});
    } else if (missing != expect.output_contains.end()) {
      Violation seen{
          {fmt::format(R"(the output lacks "{}", which it should contain)", *missing)}, run.number, number};
      call.ending == CallEnding::real_time_limit ? tally.doubt(std::move(seen), true)
                                                 : tally.fail(std::move(seen));
    }
  });
  tally.doubt_without_calls();
  tally.conclude("the output is as expected", no_calls);
}

}  // namespace

const Check checks::output{.id = "output",
                           .dimension = Dimension::recovery,
                           .traits = {.about_call = true},
                           .title = "The output says what it should",
                           .why = "What a user reads during an outage is part of how the client handles it.",
                           .fix = {"Prints something other than expected",
                                   "turn the error into the message that the scenario expects, or change "
                                   "output_contains or output_lacks."},
                           .judge = judge_output};

}  // namespace brownout
