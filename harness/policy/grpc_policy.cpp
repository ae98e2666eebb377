#include "harness/policy/grpc_policy.hpp"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "harness/checks/evidence/run_evidence.hpp"
#include "harness/policy/grpc_backoff.hpp"

namespace brownout {
namespace {

using namespace std::chrono_literals;

/// The attempts of the first request that met a fault in a run.
struct StruckCall {
  const ScenarioResult* scenario = nullptr;
  const Run* run = nullptr;
  std::vector<const Exchange*> attempts;

  const Exchange& first() const { return *attempts.front(); }
  bool is_of(std::string_view tag) const { return std::ranges::count(scenario->tags, tag) > 0; }
};

std::vector<StruckCall> struck_calls(const std::vector<const ScenarioResult*>& scenarios) {
  std::vector<StruckCall> all;
  for (const ScenarioResult* scenario : scenarios) {
    for (const Run& observed : scenario->history.runs) {
      const RunEvidence run(observed, 1, scenario->history.allowance);
      const auto struck =
          std::ranges::find_if(run.chains, [](const Chain& chain) { return !chain.first().fault.empty(); });
      const auto is_grpc = [](const Exchange* attempt) { return attempt->grpc.has_value(); };
      if (struck != run.chains.end() && !struck->ambiguous && !observed.calls.empty() &&
          std::ranges::all_of(struck->attempts, is_grpc))
        all.push_back({scenario, &observed, struck->attempts});
    }
  }
  return all;
}

bool is_by_channel(const Exchange& attempt) { return attempt.grpc && attempt.grpc->previous_attempts > 0; }

/// A call states what is left of its time once it has a connection, and may round that up.
void read_deadline(const std::vector<StruckCall>& calls, GrpcPolicy& grpc) {
  Duration longest{};
  for (const StruckCall& call : calls) {
    const auto first = call.first().grpc->deadline;
    if (!first) continue;
    longest = std::max(longest, *first - call.first().start);
    const auto last = call.attempts.back()->grpc->deadline;
    const Duration rounding = (*first - call.first().start) / 20 + call.scenario->history.allowance;
    grpc.renews_deadline = grpc.renews_deadline || !last || *last > *first + rounding;
  }
  const double seconds = to_seconds(longest);
  if (seconds > 0)
    grpc.deadline = from_seconds(roundest_between(seconds * 0.985, seconds + std::min(seconds / 8, 0.25)));
}

void read_attempts(const std::vector<StruckCall>& calls, GrpcPolicy& grpc) {
  std::set<std::string> codes;
  for (const StruckCall& call : calls) {
    for (const Exchange* attempt : call.attempts)
      grpc.max_attempts =
          std::max(grpc.max_attempts, std::min(attempt->grpc->previous_attempts, 1'000'000) + 1);
    if (call.attempts.size() < 2 || !is_by_channel(*call.attempts[1])) continue;
    const Exchange& second = *call.attempts[1];
    if (call.first().symptom == Symptom::error_status) codes.insert(status_of(call.first()));
    if (call.first().symptom != Symptom::hang ||
        call.first().end <= second.start + call.scenario->history.allowance)
      continue;
    const Duration delay = second.start - call.first().start;
    grpc.hedging_delay = std::min(grpc.hedging_delay.value_or(delay), delay);
  }
  grpc.retryable_codes.assign(codes.begin(), codes.end());
  if (const double delay = to_seconds(grpc.hedging_delay.value_or(0s)); delay > 0.02)
    grpc.hedging_delay = from_seconds(roundest_between(delay - 0.012, delay + std::min(delay / 4, 0.06)));
  const auto gave_up_in_time = [&](const StruckCall& call) {
    const Exchange& last = *call.attempts.back();
    const Call& whole = call.run->calls.front();
    // After a short pushback, nothing but its limit keeps a channel from one more attempt.
    const bool had_time = last.retry_at && *last.retry_at + call.scenario->history.allowance <
                                               last.grpc->deadline.value_or(forever);
    return last.grpc->previous_attempts + 1 == grpc.max_attempts && last.symptom == Symptom::error_status &&
           !last.permanent && !whole.stopped() &&
           (had_time || whole.end + call.scenario->history.allowance < last.grpc->deadline.value_or(forever));
  };
  grpc.max_attempts_exact = grpc.max_attempts == 1 || std::ranges::any_of(calls, gave_up_in_time);
}

std::optional<GrpcBackoff> read_backoff(const std::vector<StruckCall>& calls) {
  constexpr int most_places = 100;
  std::vector<std::vector<double>> waits;
  for (const StruckCall& call : calls) {
    for (std::size_t i = 1; call.is_of("schedule") && i < call.attempts.size(); ++i) {
      const int number = call.attempts[i]->grpc->previous_attempts;
      if (number == 0 || number > most_places) continue;
      waits.resize(std::max<std::size_t>(waits.size(), number));
      waits[number - 1].push_back(to_seconds(call.attempts[i]->start - call.attempts[i - 1]->end));
    }
  }
  return fit_grpc_backoff(std::move(waits));
}

/// A channel waits exactly as long as a pushback says.
HintHandling read_pushback(const std::vector<StruckCall>& calls, HintHandling by_long_hints) {
  const auto obeys = [](const StruckCall& call) {
    const auto asked = call.first().retry_at;
    return asked && call.attempts.size() > 1 && is_by_channel(*call.attempts[1]) &&
           std::chrono::abs(call.attempts[1]->start - *asked) <= call.scenario->history.allowance;
  };
  return by_long_hints == HintHandling::unknown && std::ranges::any_of(calls, obeys) ? HintHandling::honoured
                                                                                     : by_long_hints;
}

void take_backoff(const GrpcBackoff& backoff, ObservedPolicy& policy) {
  GrpcPolicy& grpc = *policy.grpc;
  policy.base = grpc.initial_backoff = from_seconds(backoff.initial);
  policy.factor = grpc.backoff_multiplier = backoff.multiplier;
  policy.cap = grpc.max_backoff = backoff.max ? std::optional(from_seconds(*backoff.max)) : std::nullopt;
  policy.curve = !backoff.multiplier        ? Curve::unknown
                 : *backoff.multiplier == 1 ? Curve::constant
                                            : Curve::exponential;
  const auto [low, high] = backoff.jitter;
  policy.jitter = low == high ? Jitter::none : low == 0 ? Jitter::full : Jitter::partial;
  if (!policy.nested.empty() || backoff.multiplier.value_or(1) < 1) return;
  std::string& keys = policy.expect_block;
  keys = policy.attempts_exact ? fmt::format("attempts = {}, ", *policy.attempts) : "";
  keys += fmt::format(R"(base = "{}s", )", backoff.initial);
  if (backoff.multiplier) keys += fmt::format("factor = {}, ", *backoff.multiplier);
  if (backoff.max) keys += fmt::format(R"(max = "{}s", )", *backoff.max);
  keys += fmt::format("jitter = [{}, {}]", low, high);
}

}  // namespace

void read_grpc_policy(const std::vector<const ScenarioResult*>& scenarios, ObservedPolicy& policy) {
  const auto calls = struck_calls(scenarios);
  if (calls.empty()) return;
  GrpcPolicy& grpc = policy.grpc.emplace();
  read_deadline(calls, grpc);
  read_attempts(calls, grpc);
  policy.retry_after = read_pushback(calls, policy.retry_after);
  // Time that a call spent connecting is missing from the time for which it was held.
  if (grpc.deadline && (!policy.timeout || *policy.timeout * 5 > *grpc.deadline * 4))
    policy.timeout = grpc.deadline;
  if (grpc.max_attempts == 1) return;
  const int seen = policy.attempts.value_or(0);
  if (seen > grpc.max_attempts) {
    policy.nested = {(seen + grpc.max_attempts - 1) / grpc.max_attempts, grpc.max_attempts};
  } else {
    policy.attempts = grpc.max_attempts;
    policy.attempts_exact = grpc.max_attempts_exact;
    policy.expect_block = policy.attempts_exact ? fmt::format("attempts = {}", grpc.max_attempts) : "";
  }
  if (const auto backoff = grpc.hedging_delay ? std::nullopt : read_backoff(calls))
    take_backoff(*backoff, policy);
}

bool has_channel_retries(const History& history) {
  return !history.runs.empty() && std::ranges::any_of(history.runs.front().exchanges, is_by_channel);
}

}  // namespace brownout
