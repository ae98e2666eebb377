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
  if (requests == 0 && !turned_away) {
    reasons = {fmt::format(
        "the subject never came to an upstream. It finds the URL in {0}, or as {{{{{1}.url}}}} in its "
        "arguments",
        url_variable(scenario.mocks.upstreams.front().name), scenario.mocks.upstreams.front().name)};
  }
  if (std::ranges::any_of(history.runs, &Run::cut_short))
    reasons.emplace_back("the subject did more than a history can hold, so its end was not judged");
  return reasons;
}

}  // namespace brownout
