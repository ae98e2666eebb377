#include <algorithm>

#include <fmt/format.h>

#include "core/base/strings.hpp"
#include "harness/checks/check.hpp"
#include "harness/scenario/sections/sections.hpp"

namespace brownout {
namespace {

/// The keys of a policy, as far as one table sets them.
struct GivenPolicy {
  std::optional<ExpectedRetry> retry;
  std::optional<Duration> timeout;
  std::optional<ExpectedBreaker> breaker;
  std::optional<Duration> deadline;

  GivenPolicy over(const GivenPolicy& other) const {
    return {retry ? retry : other.retry, timeout ? timeout : other.timeout, breaker ? breaker : other.breaker,
            deadline ? deadline : other.deadline};
  }
};

void check_schedule(Table& table, const ExpectedRetry& retry, bool has_own_policy) {
  if (retry.base && !retry.jitter) {
    table.report_error(
        "base", "`base` needs `jitter` beside it, or any wait could be right",
        R"(add jitter = "none", "full", "equal", "decorrelated" or a range such as [0.75, 1.25])");
  }
  const bool some = retry.jitter && retry.jitter->kind == ExpectedJitter::Kind::some;
  if (some && retry.base) {
    table.report_error("jitter", R"("some" gives no range for the waits)",
                       "name the jitter, or leave `base`, `factor` and `max` out");
  }
  if (retry.factor && !table.has("base") && !has_own_policy) {
    table.report_error("factor", "`factor` has no first wait to multiply", R"(add base = "1s" and a jitter)");
  }
}

void read_breaker_rate(Table& table, ExpectedBreaker& breaker) {
  table.at_most_one_of({"after", "ratio"});
  breaker.ratio = table.number("ratio", 0, 1);
  breaker.window = table.length("window");
  breaker.min_calls = table.count("min_calls", 1, 1'000'000).value_or(1);
  for (const auto* key : {"window", "min_calls"}) {
    if (table.has(key) && !table.has("ratio"))
      table.report_error(key, fmt::format("`{}` is for a breaker that opens by rate", key),
                         "add ratio = 0.5, in place of `after`");
  }
}

GivenPolicy read_given_policy(Table& table, bool has_own_policy) {
  GivenPolicy given{.timeout = table.length("timeout"), .deadline = table.length("deadline")};
  table.within("retry", [&](Table& retry) {
    given.retry = read_retry(retry);
    // Taken so that a [policy] can be pasted here. What is retried is judged by `stops_on_permanent`.
    read_retried_errors(retry);
    check_schedule(retry, *given.retry, has_own_policy);
  });
  table.within("breaker", [&](Table& breaker) {
    given.breaker = read_breaker(breaker);
    read_breaker_rate(breaker, *given.breaker);
    for (const auto* key : {given.breaker->ratio ? "window" : "after", "cooldown"}) {
      if (breaker.has(key) || (has_own_policy && !given.breaker->ratio)) continue;
      breaker.report_error(
          key, fmt::format("a breaker cannot be judged without `{}`", key),
          R"(write it like { after = 5, cooldown = "30s" }, or { ratio = 0.5, window = "60s", min_calls = 5, cooldown = "30s" })");
    }
  });
  return given;
}

template <class T>
void prefer(std::optional<T>& value, const std::optional<T>& better) {
  if (better) value = better;
}

ExpectedPolicy applied(const GivenPolicy& given, ExpectedPolicy policy) {
  const ExpectedRetry retry = given.retry.value_or(ExpectedRetry{});
  prefer(policy.retry.attempts, retry.attempts);
  prefer(policy.retry.base, retry.base);
  prefer(policy.retry.factor, retry.factor);
  prefer(policy.retry.max, retry.max);
  prefer(policy.retry.jitter, retry.jitter);
  if (retry.jitter && retry.jitter->kind == ExpectedJitter::Kind::some) policy.retry.base.reset();
  prefer(policy.timeout, given.timeout);
  policy.deadline = given.deadline;
  policy.declared = given.retry || given.timeout || given.breaker || given.deadline;
  if (given.breaker) {
    ExpectedBreaker breaker = policy.breaker.value_or(ExpectedBreaker{});
    prefer(breaker.after, given.breaker->after);
    prefer(breaker.cooldown, given.breaker->cooldown);
    prefer(breaker.probes, given.breaker->probes);
    breaker.ratio = given.breaker->ratio;
    breaker.window = given.breaker->window;
    breaker.min_calls = given.breaker->min_calls;
    breaker.per_route = breaker.per_route || given.breaker->per_route;
    policy.breaker = breaker;
  }
  return policy;
}

ExpectedPolicy own_policy(const PolicySpec& spec) {
  const RetrySpec& retry = spec.retry;
  const auto kind =
      retry.jitter.decorrelated ? ExpectedJitter::Kind::decorrelated : ExpectedJitter::Kind::range;
  // A hedge counts as an attempt, but is sent even where nothing is retried.
  const int attempts = spec.hedge_after ? std::max(retry.attempts, 2) : retry.attempts;
  ExpectedPolicy policy{{attempts, retry.base, retry.factor, retry.max,
                         ExpectedJitter{kind, retry.jitter.low, retry.jitter.high}},
                        spec.timeout};
  if (spec.breaker)
    policy.breaker = {spec.breaker->after, spec.breaker->cooldown, spec.breaker->probes,
                      spec.breaker->per_route};
  return policy;
}

/// The wire does not show which step sent a request, so steps that share a route are held to what they share.
void narrow(ExpectedPolicy& policy, const ExpectedPolicy& other) {
  const auto attempts = std::max(policy.retry.attempts, other.retry.attempts);
  policy.retry.attempts = other.retry.attempts;
  if (policy.retry != other.retry) policy.retry = {};
  policy.retry.attempts = attempts;
  policy.timeout = std::max(policy.timeout, other.timeout);
  if (policy.breaker != other.breaker) policy.breaker.reset();
}

std::map<std::size_t, ExpectedPolicy> own_policies(const WorkflowSpec& workflow, const MockSpec& mocks) {
  std::map<std::size_t, ExpectedPolicy> by_route;
  const auto hold = [&](std::size_t route, const ExpectedPolicy& policy) {
    narrow(by_route.emplace(route, policy).first->second, policy);
  };
  for (const auto& step : workflow.steps) {
    ExpectedPolicy policy = own_policy(step.policy);
    std::vector<std::size_t> routes{step.route};
    for (const auto& fallback : step.fallbacks) {
      if (const auto* other = std::get_if<RouteFallback>(&fallback)) routes.push_back(other->route);
    }
    for (const auto route : routes) hold(route, policy);
    policy.breaker.reset();
    for (std::size_t undo = 0; step.undo && undo < mocks.routes.size(); ++undo) {
      if (std::ranges::count(routes, mocks.routes[undo].undoes) > 0) hold(undo, policy);
    }
  }
  return by_route;
}

void read_policies(Table& table, const Names& names, Scenario& scenario) {
  const auto* workflow = std::get_if<WorkflowSpec>(&scenario.world->subject);
  const GivenPolicy general = read_given_policy(table, workflow != nullptr);
  std::map<std::string, GivenPolicy> particular;
  table.within("on", [&](Table& on) {
    on.give_up();
    for (const auto& entry : on.node().items) {
      names.target(on, entry.key, entry.key_span());
      on.within(entry, "[expect.on.NAME]", [&](Table& one) {
        particular[entry.key] = read_given_policy(one, workflow != nullptr).over(general);
      });
    }
  });
  Expectations& expect = scenario.expect;
  expect.policy = applied(general, {});
  for (const auto& [name, given] : particular) expect.on[name] = applied(given, {});
  if (!workflow) return;
  for (const auto& [index, own] : own_policies(*workflow, scenario.world->mocks)) {
    const RouteSpec& route = scenario.world->mocks.routes[index];
    auto given = particular.find(route.name);
    if (given == particular.end())
      given = particular.find(scenario.world->mocks.upstreams[route.upstream].name);
    expect.on[route.name] = applied(given == particular.end() ? general : given->second, own);
  }
}

/// Without quotes, `email.send = 0` is a table within a table.
void read_counts(Table& table, const Node& node, const std::string& name, const Names& names,
                 std::map<std::string, CountRange>& counts) {
  constexpr std::int64_t most = 1'000'000'000;
  if (node.is(Node::Kind::table)) {
    for (const auto& item : node.items)
      read_counts(table, item, name.empty() ? item.key : name + "." + item.key, names, counts);
    return;
  }
  if (name.empty())
    return table.report_error_at(node.span, "this does not say what to count",
                                 R"(write it like { "api.item" = 3 })");
  const bool pair = node.is(Node::Kind::list) && node.items.size() == 2;
  const auto least = table.integer_of(pair ? node.items[0] : node, name, 0, most);
  const auto greatest = pair ? table.integer_of(node.items[1], name, least.value_or(0), most) : least;
  if (names.target(table, name, node.key_span()) && least && greatest) counts[name] = {*least, *greatest};
}

void read_outcomes(Table& table, Expectations& expect) {
  constexpr std::array<std::string_view, 4> names{"success", "degraded", "failure", "any"};
  expect.names_outcome = table.has("outcome");
  if (!table.has("outcome")) return;
  if (table.items("outcome").empty())
    table.report_error("outcome", "no call can end in none of the outcomes",
                       R"(write "any" to accept them all)");
  expect.outcomes.clear();
  for (const Node* item : table.items("outcome")) {
    const auto index = table.choice_of(*item, "outcome", names).value_or(0);
    if (names.at(index) == "any") return expect.outcomes.clear();
    expect.outcomes.push_back(static_cast<Outcome>(index));
  }
}

void read_statuses(Table& table, Scenario& scenario) {
  Expectations& expect = scenario.expect;
  for (const Node* item : table.items("status")) {
    const std::string text = lower(item->text);
    if (text.size() == 3 && text.ends_with("xx") && text[0] >= '2' && text[0] <= '5') {
      const std::int64_t least = std::int64_t{text[0] - '0'} * 100;
      expect.statuses.push_back({least, least + 99});
    } else if (const auto status = table.integer_of(*item, "status", 200, 599)) {
      expect.statuses.push_back({*status, *status});
    }
  }
  if (!table.has("status")) return;
  if (table.items("status").empty())
    table.report_error("status", "`status` is empty", R"(write one like 503, "5xx" or [200, 503])");
  if (std::holds_alternative<CommandSpec>(scenario.world->subject) ||
      std::holds_alternative<WorkflowSpec>(scenario.world->subject))
    table.report_error("status", "`status` is that of a service's reply",
                       "use `outcome` for a command or a workflow");
  // Whoever expects an error does not also expect success.
  const auto is_error = [](const CountRange& statuses) { return statuses.least >= 300; };
  if (!table.has("outcome") && std::ranges::any_of(expect.statuses, is_error)) expect.outcomes.clear();
}

void read_expect_table(Table& table, const Names& names, Scenario& scenario) {
  Expectations& expect = scenario.expect;
  read_outcomes(table, expect);
  read_statuses(table, scenario);
  expect.min_rate = table.number("min_rate", 0, 1).value_or(1);
  expect.within = table.duration("within");
  expect.output_contains = read_sought_texts(table, "output_contains");
  expect.output_lacks = read_sought_texts(table, "output_lacks");
  expect.observed = read_sought_texts(table, "observed");
  if (table.has("observed") && !scenario.world->observe)
    table.report_error("observed", "nothing prints the state", "add `observe` to [subject]");
  expect.recovers_within = table.duration("recovers_within");
  expect.max_connections = table.count("max_connections", 0, 1'000'000);
  expect.tokens = table.count("tokens", 1, 1'000'000'000);
  if (table.has("requests")) read_counts(table, *table.find("requests"), "", names, expect.requests);
  if (table.has("effects")) read_counts(table, *table.find("effects"), "", names, expect.effects);
  std::vector<std::string_view> ids;
  for (const Check* check : all_checks()) ids.push_back(check->id);
  for (const auto& check : scenario.checks) ids.emplace_back(check.id);
  for (const Node* item : table.items("skip")) {
    if (const auto index = table.choice_of(*item, "check", ids)) expect.skip.emplace_back(ids[*index]);
  }
  read_policies(table, names, scenario);
}

void read_user_check(Table& table, Scenario& scenario) {
  UserCheck check{.id = table.text("id").value_or(""),
                  .dimension = static_cast<Dimension>(table.choice("dimension", dimension_names).value_or(0)),
                  .command = read_command(table, "command").value_or(CommandLine{}),
                  .fallback = read_command(table, "fallback"),
                  .cwd = table.node().resolve("")};
  check.timeout = table.length("timeout").value_or(check.timeout);
  if (check.id.empty()) table.report_error("id", "this check has no `id`", R"(add id = "a_short_name")");
  if (!table.has("command"))
    table.report_error("command", "this check has no `command`", R"(add command = ["python3", "judge.py"])");
  if (std::ranges::count(scenario.checks, check.id, &UserCheck::id) > 0)
    table.report_error("id", fmt::format(R"(there is already a check "{}")", check.id), "choose another id");
  scenario.checks.push_back(std::move(check));
}

}  // namespace

void read_expectations(Table& top, const Names& names, Scenario& scenario) {
  for (const Node* entry : top.items("check"))
    top.within(*entry, "a check", [&](Table& table) { read_user_check(table, scenario); });
  read_expect(top, names, scenario);
}

void read_expect(Table& top, const Names& names, Scenario& scenario) {
  // A workflow is held to its own policy even in a file with no [expect].
  const Node nothing{.span = top.node().span};
  top.within(top.has("expect") ? *top.find("expect") : nothing, "[expect]",
             [&](Table& table) { read_expect_table(table, names, scenario); });
}

}  // namespace brownout
