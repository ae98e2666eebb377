#include <algorithm>

#include <fmt/format.h>

#include "harness/scenario/sections/sections.hpp"

namespace brownout {
namespace {

void read_retry_into(Table& table, RetrySpec& spec) {
  const ExpectedRetry given = read_retry(table);
  spec.attempts = given.attempts.value_or(spec.attempts);
  spec.base = given.base.value_or(spec.base);
  spec.factor = given.factor.value_or(spec.factor);
  spec.max = given.max.value_or(spec.max);
  if (auto errors = read_retried_errors(table)) spec.on = std::move(errors);
  if (!given.jitter) return;
  spec.jitter = {given.jitter->low, given.jitter->high,
                 given.jitter->kind == ExpectedJitter::Kind::decorrelated};
  if (given.jitter->kind == ExpectedJitter::Kind::some) {
    table.report_error("jitter", R"("some" can be expected, but not carried out)",
                       R"(write "full", "equal" or a range)");
  }
}

/// Reads a part of a policy that is off unless set, and that a step may turn off with `false`.
template <class Part>
void read_switchable(Table& table, std::string_view key, std::optional<Part>& part,
                     const std::function<void(Table&)>& read) {
  const Node* node = table.find(key);
  if (node && node->is(Node::Kind::boolean) && node->text == "false") return part.reset();
  table.within(key, read);
}

/// What the table leaves out stays as in `policy`.
PolicySpec read_policy(Table& table, PolicySpec policy) {
  policy.timeout = table.length("timeout").value_or(policy.timeout);
  if (const auto deadline = table.length("deadline")) policy.deadline = deadline;
  table.within("retry", [&](Table& retry) { read_retry_into(retry, policy.retry); });
  read_switchable(table, "breaker", policy.breaker, [&](Table& breaker) {
    const ExpectedBreaker given = read_breaker(breaker);
    const BreakerSpec before = policy.breaker.value_or(BreakerSpec{});
    policy.breaker = {given.after.value_or(before.after), given.cooldown.value_or(before.cooldown),
                      given.probes.value_or(before.probes),
                      breaker.has("per") ? given.per_route : before.per_route};
  });
  read_switchable(table, "hedge", policy.hedge_after, [&](Table& hedge) {
    policy.hedge_after = hedge.length("after");
    if (!hedge.has("after"))
      hedge.report_error("after", "a hedge needs to know when to start", R"(add after = "200ms")");
  });
  read_switchable(table, "budget", policy.budget_ratio,
                  [&](Table& budget) { policy.budget_ratio = budget.number("ratio", 0, 100).value_or(0.1); });
  return policy;
}

ReflectSpec read_reflect(Table& table) {
  ReflectSpec reflect{.retries = table.count("retries", 0, 1000).value_or(3),
                      .per_run = choice_or(table, "scope", {"call", "run"}, false)};
  for (const Node* arguments : table.items("with")) {
    table.check_placeholders(*arguments);
    table.within(*arguments, "each entry of `with`", [&](Table& entry) {
      entry.give_up();
      reflect.with.push_back(arguments->json());
    });
  }
  if (table.items("with").empty())
    table.report_error("with", "there are no corrected arguments to try", R"(add with = [{ seat = "14C" }])");
  return reflect;
}

class StepReader {
 public:
  StepReader(MockSpec& mocks, const Names& names, const PolicySpec& policy)
      : mocks_(mocks), names_(names), policy_(policy), allowed_(names.placeholders()) {}

  void read(Table& table) {
    table.allow(&allowed_);
    StepSpec step{.params = table.pattern_pairs("params"),
                  .query = table.pattern_pairs("query"),
                  .headers = table.headers(),
                  .json = table.json("json"),
                  .require = table.texts("require"),
                  .optional = table.flag("optional").value_or(false),
                  .policy = read_policy(table, policy_)};
    if (!table.has("call"))
      table.report_error("call", "this step calls nothing", R"(add call = "upstream.route")");
    const auto route = table.has("call") ? callable(table, *table.find("call"), step) : std::nullopt;
    step.route = route.value_or(0);
    table.within("error_when", [&](Table& fields) {
      fields.give_up();
      step.error_when = fields.node().json();
    });
    table.within("reflect", [&](Table& reflect) { step.reflect = read_reflect(reflect); });
    step.undo = names_.route(table, "undo");
    if (route && step.undo && mocks_.routes[*step.undo].undoes != route) {
      table.report_error(
          "undo",
          fmt::format("{} does not undo {}", mocks_.routes[*step.undo].name, mocks_.routes[*route].name),
          fmt::format(R"(add undoes = "{}" to that route)", mocks_.routes[*route].name));
    }
    for (const Node* entry : table.items("fallback")) read_fallback(table, *entry, step);
    name(table, step);
    if (route) mark_routes(step);
    workflow.steps.push_back(std::move(step));
  }

  WorkflowSpec workflow;

 private:
  std::optional<std::size_t> callable(Table& table, const Node& name, const StepSpec& step) {
    const auto index = names_.route(table, name);
    if (!index) return std::nullopt;
    const RoutePattern& pattern = mocks_.routes[*index].pattern;
    if (pattern.method == "*" || pattern.path.ends_with("**")) {
      table.report_error_at(name.span,
                            fmt::format("{} stands for many requests, so a step cannot call it", name.text),
                            R"(give it a request with one method and one path, such as "GET /item")");
    }
    for (const auto& parameter : pattern.parameters()) {
      if (std::ranges::count(step.params, parameter, &Pairs::value_type::first) > 0) continue;
      table.report_error_at(name.span, fmt::format("nothing fills {{{}}} in {}", parameter, pattern.path),
                            fmt::format(R"(add params = {{ {} = "..." }} to the step)", parameter));
    }
    return index;
  }

  void read_fallback(Table& table, const Node& entry, StepSpec& step) {
    if (!entry.is(Node::Kind::table)) {
      if (const auto route = callable(table, entry, step)) step.fallbacks.emplace_back(RouteFallback{*route});
      return;
    }
    Placeholders allowed = allowed_;
    allowed.emplace_back("error");
    table.within(entry, "a fallback", [&](Table& level) {
      level.allow(&allowed);
      level.at_most_one_of({"cache", "json"});
      if (const auto age = level.length("cache")) step.fallbacks.emplace_back(CacheFallback{*age});
      if (const auto json = level.json("json")) step.fallbacks.emplace_back(JsonFallback{*json});
      if (entry.items.empty())
        level.report_error("", "this fallback is empty",
                           R"(write a route's name, { cache = "5m" } or { json = { ... } })");
    });
  }

  void name(Table& table, StepSpec& step) {
    const auto taken = [&](const std::string& wanted) {
      return std::ranges::count(workflow.steps, wanted, &StepSpec::name) > 0;
    };
    step.name = table.text("name").value_or(mocks_.routes[step.route].name);
    if (taken(step.name) && table.has("name"))
      table.report_error("name", "an earlier step has this name", "give each step its own");
    if (taken(step.name)) step.name += fmt::format("-{}", workflow.steps.size() + 1);
    allowed_.push_back("step." + step.name);
    allowed_.push_back("step." + step.name + ".");
  }

  /// What the steps say about their routes need not be written on the routes as well.
  void mark_routes(const StepSpec& step) {
    std::vector<std::size_t> tried{step.route};
    for (const auto& fallback : step.fallbacks) {
      const auto* other = std::get_if<RouteFallback>(&fallback);
      if (!other) continue;
      auto& stands_in_for = mocks_.routes[other->route].fallback_for;
      stands_in_for.insert(stands_in_for.end(), tried.begin(), tried.end());
      tried.push_back(other->route);
    }
    for (const auto route : tried)
      mocks_.routes[route].optional = mocks_.routes[route].optional || step.optional;
  }

  MockSpec& mocks_;
  const Names& names_;
  PolicySpec policy_;
  Placeholders allowed_;
};

}  // namespace

std::optional<WorkflowSpec> read_workflow(Table& top, MockSpec& mocks, const Names& names) {
  PolicySpec policy;
  top.within("policy", [&](Table& table) { policy = read_policy(table, policy); });
  StepReader reader(mocks, names, policy);
  for (const Node* entry : top.items("step"))
    top.within(*entry, "a step", [&](Table& table) { reader.read(table); });
  if (reader.workflow.steps.empty()) return std::nullopt;
  return std::move(reader.workflow);
}

}  // namespace brownout
