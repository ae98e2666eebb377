#include "harness/run/healthy.hpp"

#include <fmt/format.h>

#include "core/base/bad_input.hpp"
#include "core/base/strings.hpp"
#include "core/base/text.hpp"
#include "harness/run/verdict.hpp"
#include "reports/wording.hpp"

namespace brownout {
namespace {

std::string what_went_wrong(const ScenarioResult& result) {
  constexpr std::size_t most_output = 3000;
  constexpr std::size_t most_exchanges = 5;
  if (result.verdict == Verdict::error) return result.reasons.front();
  const Run& run = result.history.runs.front();
  std::string text =
      run.exchanges.empty()
          ? fmt::format("no request arrived, and the subject ended with {}", run.calls.front().detail)
          : "the subject does not pass even with no fault: " + headline_of(result);
  for (const auto& exchange :
       std::span(run.exchanges).first(std::min(run.exchanges.size(), most_exchanges))) {
    text += fmt::format("\n  {}  {}", request_of(exchange), answer_of(exchange));
  }
  for (const auto& warning : result.warnings) text += "\n  " + warning;
  const std::string output = clip_middle(trimmed(run.calls.front().output), most_output);
  text += output.empty() ? "\nIt wrote nothing." : "\nIts output:";
  for (const auto line : lines_of(output)) text += fmt::format("\n  | {}", line);
  return text;
}

}  // namespace

ScenarioResult run_healthy(const Scenario& scenario, const RunOptions& options, std::string_view advice) {
  const auto seed = options.seed.value_or(scenario.seed);
  std::vector<RunRecord> records;
  records.push_back(run_once(scenario, options.clock.value_or(scenario.clock), seed, 0));
  if (records.front().own_failure) throw std::runtime_error(records.front().error);
  ScenarioResult result = verdict_on(scenario, std::move(records), seed, options.reproduce(scenario, seed));
  if (result.verdict == Verdict::pass) return result;
  throw BadInput(what_went_wrong(result) +
                 (result.verdict == Verdict::error ? "" : fmt::format("\n{}", advice)));
}

}  // namespace brownout
