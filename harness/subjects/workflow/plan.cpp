#include "harness/subjects/workflow/plan.hpp"

#include <algorithm>
#include <map>
#include <tuple>

namespace brownout {
namespace {

/// An empty list would mean the library's default.
void retry_only_on(resilience::Retry& retry, std::vector<std::string> errors) {
  retry.on = std::move(errors);
  retry.when = [](const resilience::Error&) { return false; };
}

resilience::PolicyOptions retry_and_limits(const PolicySpec& spec, const RouteSpec& route) {
  const RetrySpec& given = spec.retry;
  resilience::Retry retry{.attempts = given.attempts,
                          .base = given.base,
                          .factor = given.factor,
                          .max = given.max,
                          .jitter = {given.jitter.low, given.jitter.high, given.jitter.decorrelated}};
  retry.longest_hint = spec.deadline.value_or(std::max(retry.longest_hint, given.max));
  if (given.on) retry_only_on(retry, *given.on);
  return {.name = route.name, .retry = std::move(retry), .timeout = spec.timeout, .deadline = spec.deadline};
}

class Planner {
 public:
  explicit Planner(const MockSpec& mocks) : mocks_(mocks) {}

  PlannedStep step(const StepSpec& spec) {
    const ReflectSpec reflect = spec.reflect.value_or(ReflectSpec{});
    const auto scope =
        reflect.per_run ? resilience::ReflectScope::global : resilience::ReflectScope::invocation;
    PlannedStep step{
        &spec, {provider(spec, spec.route, spec.undo)}, resilience::Reflector({reflect.retries, scope})};
    for (const FallbackSpec& fallback : spec.fallbacks) {
      const auto* backup = std::get_if<RouteFallback>(&fallback);
      if (!backup) continue;
      step.providers.push_back(
          provider(spec, backup->route, spec.undo ? undo_of(backup->route) : std::nullopt));
    }
    return step;
  }

 private:
  std::optional<std::size_t> undo_of(std::size_t route) const {
    for (std::size_t index = 0; index < mocks_.routes.size(); ++index) {
      if (mocks_.routes[index].undoes == route) return index;
    }
    return std::nullopt;
  }

  Provider provider(const StepSpec& step, std::size_t route, std::optional<std::size_t> undo) {
    Provider provider{{&mocks_.routes[route], policy(step.policy, mocks_.routes[route])}};
    if (!undo) return provider;
    const RouteSpec& undoing = mocks_.routes[*undo];
    provider.undo = {&undoing, resilience::Policy(retry_and_limits(step.policy, undoing))};
    return provider;
  }

  resilience::Policy policy(const PolicySpec& spec, const RouteSpec& route) {
    resilience::PolicyOptions options = retry_and_limits(spec, route);
    if (spec.hedge_after) options.hedge = resilience::Hedge{.after = *spec.hedge_after};
    if (spec.hedge_after && spec.retry.attempts == 1) {
      // The library counts a hedge as an attempt, so it gets a second one that no retry can use.
      options.retry.attempts = 2;
      retry_only_on(options.retry, {});
    }
    if (spec.breaker) {
      const auto [after, cooldown, probes, per_route] = *spec.breaker;
      auto& breaker = breakers_[{route.upstream, per_route ? route.name : "", after, cooldown, probes}];
      if (!breaker)
        breaker = std::make_shared<resilience::Breaker>(resilience::BreakerOptions{after, cooldown, probes});
      options.breaker = breaker;
    }
    if (spec.budget_ratio) {
      auto& budget = budgets_[{route.upstream, *spec.budget_ratio}];
      if (!budget)
        budget = std::make_shared<resilience::RetryBudget>(resilience::BudgetOptions{*spec.budget_ratio});
      options.budget = budget;
    }
    return resilience::Policy(std::move(options));
  }

  const MockSpec& mocks_;
  // The settings are part of each key, because a step may have its own.
  std::map<std::tuple<std::size_t, std::string, int, Duration, int>, std::shared_ptr<resilience::Breaker>>
      breakers_;
  std::map<std::pair<std::size_t, double>, std::shared_ptr<resilience::RetryBudget>> budgets_;
};

}  // namespace

WorkflowPlan plan_workflow(const WorkflowSpec& spec, const MockSpec& mocks) {
  constexpr std::size_t cached_replies = 100'000;
  WorkflowPlan plan{.cache = std::make_shared<resilience::Cache<boost::json::value>>(cached_replies)};
  Planner planner(mocks);
  for (const StepSpec& step : spec.steps) plan.steps.push_back(planner.step(step));
  return plan;
}

}  // namespace brownout
