#include "harness/run/inconclusive.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "harness/subjects/launcher.hpp"
#include "mocks/faults/fault.hpp"

namespace brownout {

namespace {

/// Whether the subject's requests are not the same in every run with no fault.
bool is_unsteady(ReferenceRuns& references) {
  const auto varies = [](const auto& entry) { return entry.second.made != entry.second.done; };
  return std::ranges::any_of(references.reference()->counts, varies) || references.requests_race();
}

void note_missed_aim(const ScenarioRuns* runs, ScenarioResult& result) {
  const std::string missed = "the request that the fault was aimed at did not come in any of several runs";
  if (runs && is_unsteady(runs->references()))
    return result.caveats.push_back(missed + ", so it was not tested");
  result.reasons.push_back(
      fmt::format("{}, although it came with no fault. {}", missed, cures_for_leftovers));
}

}  // namespace

void note_what_was_not_shown(const Scenario& scenario, const std::vector<Trace>& traces,
                             const ScenarioRuns* runs, ScenarioResult& result) {
  std::vector<std::string>& reasons = result.reasons;
  const History& history = result.history;
  std::size_t requests = 0;
  for (const auto& run : history.runs) requests += run.exchanges.size();
  const auto has_chatter = [](const Run& run) { return !run.chatter.empty(); };
  bool needs_no_request = scenario.world->has_named_calls() || std::ranges::any_of(history.runs, has_chatter);
  for (std::size_t i = 0; i < scenario.plan.faults.size(); ++i) {
    const FaultRule& rule = scenario.plan.faults[i];
    const bool fired = std::ranges::any_of(traces, [&](const Trace& trace) { return trace.seen.fired[i]; });
    needs_no_request = needs_no_request || (fired && rule.fault->connect_fault() != ConnectFault::none);
    if (fired || rule.optional) continue;
    if (rule.is_aimed) {
      note_missed_aim(runs, result);
      continue;
    }
    reasons.push_back(fmt::format(
        R"(the "{}" fault at {} never fired, in {}. Change its triggers, or mark it optional = true)",
        rule.kind, rule.place, counted(requests, "request")));
  }
  if (requests == 0 && !needs_no_request && scenario.world->mocks.intercepts()) {
    reasons = {"the subject never came to an upstream. Each `host` must be the name in its URL"};
  } else if (requests == 0 && !needs_no_request && scenario.world->mocks.upstreams.front().tcp_server) {
    reasons = {
        fmt::format("the subject never came to an upstream. Point it at {{{{{0}.host}}}} and "
                    "{{{{{0}.port}}}}, and not at the server itself",
                    scenario.world->mocks.upstreams.front().name)};
  } else if (requests == 0 && !needs_no_request) {
    reasons = {fmt::format(
        "the subject never came to an upstream. It finds the URL in {0}, or as {{{{{1}.url}}}} in its "
        "arguments",
        url_variable(scenario.world->mocks.upstreams.front().name),
        scenario.world->mocks.upstreams.front().name)};
  }
  if (std::ranges::any_of(traces, &Trace::warp_was_wrong)) {
    reasons.emplace_back(
        "time was skipped before it turned out that the subject needs real time. The run had made real "
        "writes, so it was not repeated. Use --clock real");
  }
  if (std::ranges::any_of(history.runs, &Run::cut_short))
    reasons.emplace_back("the subject did more than a history can hold, so its end was not judged");
}

void note_unmet_refusals(const Scenario& scenario, const ScenarioRuns* runs, ScenarioResult& result) {
  // An audit refuses a program that it has seen connect.
  if (scenario.expect.author != Author::user) return;
  bool met_one = false;
  std::vector<std::string> unmet;
  for (std::size_t i = 0; i < scenario.plan.faults.size(); ++i) {
    const FaultRule& rule = scenario.plan.faults[i];
    const Symptom symptom = rule.fault->symptom();
    if (rule.optional || (symptom != Symptom::refused && symptom != Symptom::no_answer)) continue;
    const auto met = runs ? runs->meets(i) : std::nullopt;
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
}

}  // namespace brownout
