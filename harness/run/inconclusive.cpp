#include "harness/run/inconclusive.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "harness/subjects/launcher.hpp"
#include "mocks/faults/fault.hpp"

namespace brownout {

std::vector<std::string> inconclusive_reasons(const Scenario& scenario, const std::vector<RunRecord>& records,
                                              const History& history) {
  std::vector<std::string> reasons;
  std::size_t requests = 0;
  for (const auto& run : history.runs) requests += run.exchanges.size();
  bool turned_away = false;
  for (std::size_t i = 0; i < scenario.mocks.faults.size(); ++i) {
    const FaultRule& rule = scenario.mocks.faults[i];
    const bool fired =
        std::ranges::any_of(records, [&](const RunRecord& record) { return record.seen.fired[i]; });
    turned_away = turned_away || (fired && rule.fault->connect_fault() != ConnectFault::none);
    if (fired || rule.optional) continue;
    reasons.push_back(fmt::format(
        R"(the "{}" fault at {} never fired, in {}. Change its triggers, or mark it optional = true)",
        rule.kind, rule.place, counted(requests, "request")));
  }
  if (requests == 0 && !turned_away && scenario.mocks.intercepts()) {
    reasons = {"the subject never came to an upstream. Each `host` must be the name in its URL"};
  } else if (requests == 0 && !turned_away && scenario.mocks.upstreams.front().tcp_server) {
    reasons = {
        fmt::format("the subject never came to an upstream. Point it at {{{{{0}.host}}}} and "
                    "{{{{{0}.port}}}}, and not at the server itself",
                    scenario.mocks.upstreams.front().name)};
  } else if (requests == 0 && !turned_away) {
    reasons = {fmt::format(
        "the subject never came to an upstream. It finds the URL in {0}, or as {{{{{1}.url}}}} in its "
        "arguments",
        url_variable(scenario.mocks.upstreams.front().name), scenario.mocks.upstreams.front().name)};
  }
  if (std::ranges::any_of(records, &RunRecord::warp_was_wrong)) {
    reasons.emplace_back(
        "time was skipped before it turned out that the subject needs real time. The run had made real "
        "writes, so it was not repeated. Use --clock real");
  }
  if (std::ranges::any_of(history.runs, &Run::cut_short))
    reasons.emplace_back("the subject did more than a history can hold, so its end was not judged");
  return reasons;
}

void note_unmet_refusals(const Scenario& scenario, const FurtherRuns* further, ScenarioResult& result) {
  // An audit refuses a program that it has seen connect.
  if (scenario.expect.author != Author::user) return;
  bool met_one = false;
  std::vector<std::string> unmet;
  for (std::size_t i = 0; i < scenario.mocks.faults.size(); ++i) {
    const FaultRule& rule = scenario.mocks.faults[i];
    const Symptom symptom = rule.fault->symptom();
    if (rule.optional || (symptom != Symptom::refused && symptom != Symptom::no_answer)) continue;
    const auto met = further ? further->meets(i) : std::nullopt;
    met_one = met_one || met.value_or(true);
    const auto fault = fmt::format(R"(the "{}" fault at {})", rule.kind, rule.place);
    if (!met) {
      result.caveats.push_back(
          fmt::format(R"(it is unknown whether the subject met {}. kind = "reset" would show it)", fault));
    } else if (!*met) {
      unmet.push_back(fmt::format("the subject never met {}: it did not connect while that lasted", fault));
    }
  }
  const bool did_nothing = !met_one && std::ranges::all_of(result.history.runs, [](const Run& run) {
    return run.exchanges.empty();
  });
  std::ranges::move(unmet, std::back_inserter(did_nothing ? result.reasons : result.caveats));
  result.warnings.insert(result.warnings.end(), result.caveats.begin(), result.caveats.end());
}

}  // namespace brownout
