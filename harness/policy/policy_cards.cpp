#include "harness/policy/policy_cards.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include <fmt/format.h>

#include "core/base/strings.hpp"
#include "harness/policy/inference.hpp"

namespace brownout {
namespace {

/// A restart is no retry, and a database's client repeats whole transactions and not requests.
bool shows_policy(const ScenarioResult& scenario) {
  return std::ranges::count(scenario.tags, "crash") + std::ranges::count(scenario.tags, "tcp") == 0;
}

std::string first_struck_route(const ScenarioResult& scenario) {
  if (scenario.history.runs.empty()) return "";
  const Run& run = scenario.history.runs.front();
  const auto struck = std::ranges::find_if(
      run.exchanges, [&](const Exchange& one) { return !one.fault.empty() || !run.windows.empty(); });
  return struck == run.exchanges.end() ? "" : struck->route;
}

/// The primary kind comes first. Where nothing is aimed, as in the first release's results, all are one kind.
auto by_kind(const std::vector<ScenarioResult>& scenarios) {
  std::map<std::pair<bool, std::string>, std::vector<const ScenarioResult*>> kinds;
  for (const auto& scenario : scenarios) {
    if (scenario.aimed_at && shows_policy(scenario))
      kinds[{!scenario.aimed_at->is_primary, scenario.aimed_at->kind}].push_back(&scenario);
  }
  const bool is_aimed = !kinds.empty();
  for (const auto& scenario : scenarios) {
    if (scenario.aimed_at || !shows_policy(scenario)) continue;
    if (!is_aimed) {
      kinds[{}].push_back(&scenario);
    } else if (std::ranges::count(scenario.tags, "schedule") == 0) {
      // A fault on every request, such as an endless 400, tells of the one that it struck first.
      const auto kind = std::ranges::find(kinds, first_struck_route(scenario), [](const auto& one) {
        return one.second.front()->aimed_at->route;
      });
      if (kind != kinds.end()) kind->second.push_back(&scenario);
    }
  }
  return kinds;
}

bool are_near(std::optional<Duration> first, std::optional<Duration> second) {
  return !first || !second ||
         std::chrono::abs(*first - *second) <= std::max(*first, *second) / 4 + std::chrono::milliseconds{20};
}

template <class Enum>
bool agree(Enum first, Enum second) {
  return first == second || first == Enum::unknown || second == Enum::unknown;
}

bool are_one_config(const std::optional<GrpcPolicy>& a, const std::optional<GrpcPolicy>& b) {
  const auto parts = [](const GrpcPolicy& one) {
    return std::tuple(one.max_attempts, one.initial_backoff, one.backoff_multiplier, one.max_backoff,
                      one.hedging_delay.has_value(), one.deadline, one.renews_deadline);
  };
  return a && b ? parts(*a) == parts(*b) : !a && !b;
}

bool are_one_policy(const InferredPolicy& first, const InferredPolicy& second) {
  const ObservedPolicy& a = first.policy;
  const ObservedPolicy& b = second.policy;
  const auto differs_on = [&](const std::string& cause) {
    return second.tried.contains(cause) &&
           std::ranges::count(a.retries_on, cause) != std::ranges::count(b.retries_on, cause);
  };
  // Only the primary kind meets the hints that are long, or are dates.
  const bool hints_agree = agree(a.retry_after, b.retry_after) ||
                           (a.retry_after == HintHandling::partly && b.retry_after == HintHandling::honoured);
  return a.attempts == b.attempts && agree(a.curve, b.curve) && agree(a.jitter, b.jitter) &&
         are_near(a.base, b.base) && are_near(a.timeout, b.timeout) && a.waits_for_ever == b.waits_for_ever &&
         hints_agree && are_one_config(a.grpc, b.grpc) && std::ranges::none_of(first.tried, differs_on);
}

void add_missing(std::vector<std::string>& list, const std::vector<std::string>& more) {
  for (const auto& item : more) add_once(list, item);
}

void absorb(InferredPolicy& card, const InferredPolicy& other) {
  add_missing(card.policy.routes, other.policy.routes);
  add_missing(card.policy.requests, other.policy.requests);
  add_missing(card.policy.retries_on, other.policy.retries_on);
  std::ranges::sort(card.policy.retries_on);
  card.tried.insert(other.tried.begin(), other.tried.end());
  if (card.policy.retry_after == HintHandling::unknown) card.policy.retry_after = other.policy.retry_after;
}

/// Among several, a policy is declared for its routes. It cannot be for a route that has two, or that no file
/// describes, so then it is for a scenario of its own.
void add_headings(std::vector<ObservedPolicy>& policies, const std::vector<RouteFacts>& routes) {
  std::map<std::string, int> cards_of_route;
  for (const auto& policy : policies) {
    for (const auto& route : policy.routes) ++cards_of_route[route];
  }
  const auto can_be_named = [&](const std::string& route) {
    const auto facts = std::ranges::find(routes, route, &RouteFacts::name);
    return cards_of_route[route] == 1 && facts != routes.end() && !facts->guessed;
  };
  for (auto& policy : policies) {
    const std::string keys = std::exchange(policy.expect_block, "");
    if (keys.empty()) continue;
    if (policies.size() == 1 || !std::ranges::all_of(policy.routes, can_be_named)) {
      policy.expect_block =
          (policies.size() == 1 ? "[expect]\n"
                                : "[expect]  # where the faults strike only these requests\n") +
          keys;
      continue;
    }
    for (const auto& route : policy.routes)
      policy.expect_block += fmt::format("[expect.on.\"{}\"]\n{}", route, keys);
  }
}

}  // namespace

void add_policy_cards(Results& results) {
  // An audit that was interrupted at once has seen no policy.
  if (std::ranges::none_of(results.scenarios, shows_policy)) return;
  std::vector<InferredPolicy> cards;
  for (auto& [order, scenarios] : by_kind(results.scenarios)) {
    InferredPolicy card = infer_policy(scenarios);
    if (const auto& aimed_at = scenarios.front()->aimed_at) {
      card.policy.routes = {aimed_at->route};
      card.policy.requests = {aimed_at->kind};
    }
    const auto same =
        std::ranges::find_if(cards, [&](const InferredPolicy& other) { return are_one_policy(other, card); });
    same == cards.end() ? cards.push_back(std::move(card)) : absorb(*same, card);
  }
  auto& policies = results.policies.emplace();
  for (auto& card : cards) policies.push_back(std::move(card.policy));
  add_headings(policies, results.scenarios.front().history.routes);
  results.policy = policies.front();
}

}  // namespace brownout
