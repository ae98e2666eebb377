#include "harness/audit/inference.hpp"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "harness/audit/curve.hpp"
#include "harness/checks/evidence.hpp"

namespace brownout {
namespace {

bool has_tag(const ScenarioResult& scenario, std::string_view tag) {
  return std::ranges::count(scenario.tags, tag) > 0;
}

/// How the client met the first fault of a scenario.
struct Reaction {
  const ScenarioResult* scenario = nullptr;
  const Exchange* faulted = nullptr;
  bool retried = false;
  std::optional<Duration> wait;
};

std::vector<Reaction> reactions_in(const std::vector<ScenarioResult>& scenarios) {
  std::vector<Reaction> all;
  for (const auto& scenario : scenarios) {
    if (scenario.history.runs.empty()) continue;
    const RunEvidence run(scenario.history.runs.front(), 1, scenario.history.allowance);
    const auto faulted = std::ranges::find_if(
        run.run.exchanges, [](const Exchange& exchange) { return !exchange.fault.empty(); });
    if (faulted == run.run.exchanges.end()) continue;
    const Chain& chain = run.chain_of(*faulted);
    all.push_back({&scenario, &*faulted, chain.own_attempts > 1,
                   chain.gaps.empty() ? std::nullopt : std::optional(chain.gaps.front().length)});
  }
  return all;
}

void read_timeout(const Reaction& hang, ObservedPolicy& policy) {
  const Call& call = hang.scenario->history.runs.front().calls.at(0);
  const bool held_to_the_end = hang.faulted->end >= call.end && call.ending != CallEnding::finished;
  const Duration held = hang.faulted->end - hang.faulted->start;
  const auto held_longer = [&](const Exchange& other) {
    return other.end - other.start > held + held / 10 + hang.scenario->history.allowance;
  };
  // A timeout that grows, or is drawn by chance, has no one figure.
  if (!held_to_the_end && std::ranges::none_of(hang.scenario->history.runs.front().exchanges, held_longer))
    policy.timeout = from_seconds(roundest(to_seconds(held), {0.1, 0.01}));
  policy.waits_for_ever = held_to_the_end && call.ending == CallEnding::time_limit && !hang.retried;
}

/// From the shortest hint that asks for more than the client would have waited anyway.
HintHandling read_hints(const std::vector<Reaction>& reactions, const ObservedPolicy& policy) {
  const Duration own_wait = policy.gaps.empty() ? Duration::zero() : policy.gaps.front()[1];
  const Reaction* telling = nullptr;
  const auto asked = [](const Reaction& reaction) {
    return *reaction.faulted->retry_at - reaction.faulted->end;
  };
  for (const auto& reaction : reactions) {
    if (!reaction.faulted->retry_at || !reaction.wait ||
        asked(reaction) <= own_wait + std::chrono::seconds{1})
      continue;
    if (!telling || asked(reaction) < asked(*telling)) telling = &reaction;
  }
  if (!telling) return HintHandling::unknown;
  return *telling->wait >= asked(*telling) - telling->scenario->history.allowance ? HintHandling::honoured
                                                                                  : HintHandling::ignored;
}

/// A refused attempt is not seen. But a client that usually calls early, and here got through late, tried
/// again.
bool retried_refusal(const std::vector<ScenarioResult>& scenarios, const std::vector<Reaction>& reactions) {
  Duration slowest_start{};
  for (const auto& reaction : reactions)
    slowest_start = std::max(slowest_start, reaction.scenario->history.runs.front().exchanges.front().start);
  return !reactions.empty() && std::ranges::any_of(scenarios, [&](const ScenarioResult& scenario) {
    if (scenario.history.runs.empty()) return false;
    const Run& run = scenario.history.runs.front();
    return !run.windows.empty() && run.windows[0].symptom == Symptom::refused && !run.exchanges.empty() &&
           slowest_start * 3 < run.windows[0].until * 2;
  });
}

std::vector<std::string> read_causes(const std::vector<ScenarioResult>& scenarios,
                                     const std::vector<Reaction>& reactions) {
  std::set<std::string> causes;
  for (const auto& [scenario, faulted, retried, wait] : reactions) {
    // A spent quota is a 429 of another meaning, and a slow reply is retried as a hang is.
    if (!retried || faulted->symptom == Symptom::slow || (has_tag(*scenario, "llm") && faulted->permanent))
      continue;
    causes.insert(faulted->symptom == Symptom::error_status ? std::to_string(faulted->status)
                                                            : faulted->fault);
  }
  if (retried_refusal(scenarios, reactions)) causes.insert("refuse");
  return {causes.begin(), causes.end()};
}

}  // namespace

ObservedPolicy infer_policy(const std::vector<ScenarioResult>& scenarios) {
  const auto outage =
      std::ranges::find_if(scenarios, [](const auto& scenario) { return has_tag(scenario, "schedule"); });
  ObservedPolicy policy = outage == scenarios.end() ? ObservedPolicy{} : infer_schedule(outage->history);
  const auto reactions = reactions_in(scenarios);
  for (const auto& reaction : reactions) {
    if (has_tag(*reaction.scenario, "timeout") && !reaction.scenario->history.runs.front().calls.empty())
      read_timeout(reaction, policy);
  }
  policy.retry_after = read_hints(reactions, policy);
  policy.retries_on = read_causes(scenarios, reactions);
  std::string block =
      policy.expect_block.empty() ? "" : fmt::format("retry = {{ {} }}\n", policy.expect_block);
  if (policy.timeout) block += fmt::format("timeout = \"{}s\"\n", to_seconds(*policy.timeout));
  policy.expect_block = block.empty() ? "" : "[expect]\n" + block;
  return policy;
}

}  // namespace brownout
