#include "harness/run/healthy.hpp"

#include <fmt/format.h>

#include "core/base/bad_input.hpp"
#include "core/base/strings.hpp"
#include "core/base/text.hpp"
#include "harness/run/verdict.hpp"
#include "harness/scenario/scenario_secrets.hpp"
#include "reports/wording.hpp"

namespace brownout {
namespace {

std::string what_went_wrong(const ScenarioResult& result) {
  constexpr std::size_t most_output = 3000;
  constexpr std::size_t most_exchanges = 5;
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

Healthy run_healthy(const Scenario& scenario, Lab& lab, const std::string& reproduce,
                    std::string_view advice) {
  const auto references = lab.references_for(scenario.world, scenario.plan_for(0));
  std::optional<ScenarioResult> first;
  Secrets secrets = secrets_of(scenario);
  for (const Trace& trace : references->traces()) {
    if (trace.own_failure) throw std::runtime_error(trace.error);
    secrets.learn(trace.seen.secrets);
    ScenarioRuns runs(lab, scenario);
    ScenarioResult result =
        verdict_on(scenario, {trace}, reproduce, references->reference() ? &runs : nullptr);
    if (result.verdict == Verdict::error) throw BadInput(result.reasons.front());
    if (result.verdict != Verdict::pass && first) {
      throw BadInput(fmt::format("the subject worked once, but when it was run again, {}\n{}",
                                 what_went_wrong(result), cures_for_leftovers));
    }
    if (result.verdict != Verdict::pass)
      throw BadInput(fmt::format("{}\n{}", what_went_wrong(result), advice));
    if (!first) first = std::move(result);
  }
  if (!references->leftover().empty()) throw BadInput(secrets.scrub(references->leftover()));
  if (!references->reference())
    throw BadInput(fmt::format("with no fault, the subject did not come to its end.\n{}", advice));
  return {references, std::move(*first), std::move(secrets)};
}

}  // namespace brownout
