#include "harness/policy/inference.hpp"

#include <algorithm>
#include <set>
#include <span>

#include <fmt/format.h>

#include "harness/checks/evidence/run_evidence.hpp"
#include "harness/policy/curve.hpp"
#include "harness/policy/grpc_policy.hpp"

namespace brownout {
namespace {

bool has_tag(const ScenarioResult& scenario, std::string_view tag) {
  return std::ranges::count(scenario.tags, tag) > 0;
}

/// How the client met the first fault of a scenario.
struct Reaction {
  const ScenarioResult* scenario = nullptr;
  const Exchange* faulted = nullptr;
  std::vector<const Exchange*> attempts;
  int own_attempts = 0;
  std::optional<Duration> wait;

  bool retried() const { return own_attempts > 1; }
  std::string cause() const {
    return faulted->symptom == Symptom::error_status ? status_of(*faulted) : faulted->fault;
  }
  /// "an endless 503", or "hang, 3 times"
  std::string trouble() const {
    const auto met = std::ranges::count(attempts, faulted->fault, &Exchange::fault);
    return attempts.back()->fault.empty() ? fmt::format("{}, {}", cause(), counted(met, "time"))
                                          : "an endless " + cause();
  }
};

std::vector<Reaction> reactions_in(const std::vector<const ScenarioResult*>& scenarios) {
  std::vector<Reaction> all;
  for (const ScenarioResult* scenario : scenarios) {
    if (scenario->history.runs.empty() || scenario->history.runs.front().calls.empty()) continue;
    const RunEvidence run(scenario->history.runs.front(), 1, scenario->history.allowance);
    const Exchange* faulted = run.first_struck();
    if (!faulted || run.chain_of(*faulted).ambiguous) continue;
    const Chain& chain = run.chain_of(*faulted);
    all.push_back({scenario, faulted, chain.attempts, chain.own_attempts,
                   chain.gaps.empty() ? std::nullopt : std::optional(chain.gaps.front().length)});
  }
  return all;
}

/// A client that drops a request because another one has ended, or because it is done, has not timed out.
bool was_abandoned(const Exchange& attempt, const Reaction& hang) {
  const History& history = hang.scenario->history;
  const Run& run = history.runs.front();
  const Duration margin = history.allowance + std::chrono::milliseconds{50};
  const bool is_left_at_exit =
      run.calls.front().outcome != Outcome::failure && attempt.end >= run.calls.front().end - margin;
  return std::ranges::any_of(run.exchanges, [&](const Exchange& other) {
    const bool ended_meanwhile = other.ending != Ending::client_left && other.ending != Ending::open &&
                                 other.end > attempt.start && other.end <= attempt.end + history.allowance;
    return ended_meanwhile && (is_left_at_exit || other.chain == attempt.chain ||
                               (attempt.end - other.end <= margin && &attempt == hang.attempts.back()));
  });
}

/// The time for which each attempt was held, if that is one figure. With `waits`, less the wait after it.
std::optional<Duration> common_hold(const Reaction& hang, std::span<const std::array<Duration, 2>> waits) {
  const Duration allowance = hang.scenario->history.allowance;
  Duration least = Duration::min();
  Duration most = forever;
  for (std::size_t i = 0; i < hang.attempts.size(); ++i) {
    const Exchange& attempt = *hang.attempts[i];
    if (attempt.ending != Ending::client_left || was_abandoned(attempt, hang)) continue;
    const bool holds_wait = i < waits.size() && i + 1 < hang.attempts.size() &&
                            left_for_next(attempt, *hang.attempts[i + 1], allowance);
    least = std::max(least, attempt.end - attempt.start - (holds_wait ? waits[i][1] : Duration{}));
    most = std::min(most, attempt.end - attempt.start - (holds_wait ? waits[i][0] : Duration{}));
  }
  return most != forever && least <= most + most / 10 + allowance ? std::optional(std::min(least, most))
                                                                  : std::nullopt;
}

void read_timeout(const Reaction& hang, ObservedPolicy& policy) {
  const Call& call = hang.scenario->history.runs.front().calls.front();
  const bool held_to_the_end = hang.faulted->end >= call.end && call.ending != CallEnding::finished;
  policy.waits_for_ever = held_to_the_end && call.ending == CallEnding::time_limit && !hang.retried();
  if (held_to_the_end) return;
  // Some stacks close a socket only after their wait. A timeout that grows, or is drawn by chance, has no one
  // figure.
  auto held = common_hold(hang, policy.gaps);
  if (!held) held = common_hold(hang, {});
  if (held) policy.timeout = from_seconds(roundest(to_seconds(*held), {0.1, 0.01}));
}

/// From the hints that ask for more than the client would have waited anyway, and from the check itself.
HintHandling read_hints(const std::vector<Reaction>& reactions, const ObservedPolicy& policy) {
  const Duration own_wait = policy.gaps.empty() ? Duration::zero() : policy.gaps.front()[1];
  bool honoured = false;
  bool ignored = false;
  for (const auto& reaction : reactions) {
    if (!reaction.faulted->retry_at || !reaction.wait) continue;
    const Duration asked = *reaction.faulted->retry_at - reaction.faulted->end;
    const auto judged_by = [](const CheckResult& check) { return check.failure().waits; };
    const bool early = *reaction.wait < asked - reaction.scenario->history.allowance;
    ignored =
        ignored || early || std::ranges::count(reaction.scenario->checks, JudgedWaits::hinted, judged_by) > 0;
    honoured = honoured || (!early && asked > own_wait + std::chrono::seconds{1});
  }
  if (ignored) return honoured ? HintHandling::partly : HintHandling::ignored;
  return honoured ? HintHandling::honoured : HintHandling::unknown;
}

/// A refused attempt is not seen. But a client that usually calls early, and here got through late, tried
/// again.
bool retried_refusal(const std::vector<const ScenarioResult*>& scenarios,
                     const std::vector<Reaction>& reactions) {
  Duration slowest_start{};
  for (const auto& reaction : reactions)
    slowest_start = std::max(slowest_start, reaction.scenario->history.runs.front().exchanges.front().start);
  return !reactions.empty() && std::ranges::any_of(scenarios, [&](const ScenarioResult* scenario) {
    if (scenario->history.runs.empty()) return false;
    const Run& run = scenario->history.runs.front();
    return !run.windows.empty() && run.windows[0].symptom == Symptom::refused && !run.exchanges.empty() &&
           slowest_start * 3 < run.windows[0].until * 2;
  });
}

void read_causes(const std::vector<const ScenarioResult*>& scenarios, const std::vector<Reaction>& reactions,
                 InferredPolicy& inferred) {
  std::set<std::string> causes;
  for (const Reaction& reaction : reactions) {
    const Exchange& faulted = *reaction.faulted;
    // A spent quota is a 429 of another meaning, and a slow reply is retried as a hang is.
    if (faulted.symptom == Symptom::slow || faulted.status / 100 == 3 ||
        (has_tag(*reaction.scenario, "llm") && faulted.permanent))
      continue;
    const auto cause = reaction.cause();
    inferred.tried.insert(cause);
    if (reaction.retried() || (faulted.symptom == Symptom::unprocessed && reaction.attempts.size() > 1))
      causes.insert(cause);
  }
  if (retried_refusal(scenarios, reactions)) causes.insert("refuse");
  inferred.policy.retries_on.assign(causes.begin(), causes.end());
}

/// From the endless 503. A client that does not retry that may still retry something else.
ObservedPolicy read_schedule(const std::vector<Reaction>& reactions) {
  const auto outage = std::ranges::find_if(
      reactions, [](const Reaction& reaction) { return has_tag(*reaction.scenario, "schedule"); });
  ObservedPolicy policy =
      outage == reactions.end() ? ObservedPolicy{} : infer_schedule(outage->scenario->history);
  if (policy.attempts) policy.attempts_against = outage->trouble();
  if (policy.attempts != 1) return policy;
  const auto rank = [](const Reaction& reaction) {
    return std::tuple(reaction.own_attempts, reaction.attempts.back()->failed, !reaction.faulted->retry_at);
  };
  const Reaction& longest = *std::ranges::max_element(reactions, {}, rank);
  if (!longest.retried()) return policy;
  // Waits after a hint or a timeout are not its schedule.
  const bool shows_waits = !longest.faulted->retry_at && longest.faulted->ending != Ending::client_left;
  const bool gave_up =
      longest.attempts.back()->failed && !longest.scenario->history.runs.front().calls.front().stopped();
  policy =
      gave_up && shows_waits
          ? infer_schedule(longest.scenario->history)
          : ObservedPolicy{.attempts = longest.own_attempts,
                           .attempts_exact = gave_up,
                           .expect_block = gave_up ? fmt::format("attempts = {}", longest.own_attempts) : ""};
  policy.attempts_against = fmt::format("{}; it does not retry {}", longest.trouble(), outage->cause());
  return policy;
}

}  // namespace

InferredPolicy infer_policy(const std::vector<const ScenarioResult*>& scenarios) {
  const auto reactions = reactions_in(scenarios);
  InferredPolicy inferred{read_schedule(reactions)};
  ObservedPolicy& policy = inferred.policy;
  for (const auto& reaction : reactions) {
    if (has_tag(*reaction.scenario, "timeout")) read_timeout(reaction, policy);
  }
  policy.retry_after = read_hints(reactions, policy);
  read_causes(scenarios, reactions, inferred);
  read_grpc_policy(scenarios, policy);
  if (!policy.expect_block.empty())
    policy.expect_block = fmt::format("retry = {{ {} }}\n", policy.expect_block);
  if (policy.timeout) policy.expect_block += fmt::format("timeout = \"{}s\"\n", to_seconds(*policy.timeout));
  if (policy.grpc && policy.grpc->deadline && !policy.grpc->renews_deadline)
    policy.expect_block += fmt::format("deadline = \"{}s\"\n", to_seconds(*policy.grpc->deadline));
  return inferred;
}

}  // namespace brownout
