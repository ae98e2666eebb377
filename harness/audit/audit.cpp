#include "harness/audit/audit.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "harness/run/healthy.hpp"
#include "harness/scenario/load.hpp"
#include "harness/scenario/toml/writer.hpp"

namespace brownout {

std::span<const std::pair<std::string_view, std::string_view>> audit_catalogue();

namespace {

namespace fs = std::filesystem;

constexpr std::string_view pointing_advice =
    "Point the program at the mock: its URL is in the variable UPSTREAM_URL, replaces {{upstream.url}} in "
    "the arguments,\n"
    "and goes into any variable that --env NAME names. The mock answers every request with "
    "{\"ok\":true,\"value\":\"Hello world\"};\n"
    "for an LLM client add --api openai or --api anthropic, and for other replies --scenario FILE.";

std::string upstreams_text(const AuditTarget& target) {
  if (!target.scenario.empty()) {
    return fmt::format(R"(include = [{}]
without = ["fault", "expect", "check", "load", "repeat", "time_limit", "description", "tags"]
)",
                       toml_string(fs::absolute(target.scenario).string()));
  }
  std::string text = "[upstream.upstream]\n";
  if (!target.api.empty()) text += fmt::format("api = {}\n", toml_string(target.api));
  if (!target.proxy.empty()) text += fmt::format("proxy = {}\n", toml_string(target.proxy));
  return text;
}

/// What the healthy run showed of the program.
struct HealthyRunFacts {
  bool uses_llm = false;
  bool streams = false;
  bool first_may_fail = false;  ///< its first request is a write, or one that it can do without
  int first_write = 0;          ///< the chain, or 0
};

HealthyRunFacts facts_from(const Scenario& healthy, const ScenarioResult& result) {
  const auto& exchanges = result.history.runs.front().exchanges;
  const auto is_stream = [](const Exchange& exchange) {
    return exchange.transcript && exchange.transcript->reply.find("text/event-stream") != std::string::npos;
  };
  const auto write =
      std::ranges::find_if(exchanges, [](const Exchange& exchange) { return exchange.effect != 0; });
  const auto route = std::ranges::find(healthy.mocks.routes, exchanges.front().route, &RouteSpec::name);
  const bool writes_first = write == exchanges.begin() && write->method != "PUT" && write->method != "DELETE";
  return {.uses_llm = std::ranges::all_of(healthy.mocks.upstreams, &UpstreamSpec::api),
          .streams = std::ranges::any_of(exchanges, is_stream),
          .first_may_fail = writes_first || route == healthy.mocks.routes.end() || route->optional,
          .first_write = write == exchanges.end() ? 0 : write->chain};
}

/// Whether the scenario has anything to show about this program.
bool fit(Scenario& scenario, const HealthyRunFacts& facts) {
  const auto tagged = [&](std::string_view tag) { return std::ranges::count(scenario.tags, tag) > 0; };
  // Declining to repeat a write is right.
  if (facts.first_may_fail) scenario.expect.outcomes.clear();
  if (tagged("stream")) {
    // Requests that do not stream would use up `first` without meeting the fault.
    for (auto& rule : scenario.mocks.faults) rule.triggers.count = Count::chain;
    return facts.streams;
  }
  if (!tagged("write")) return true;
  for (auto& rule : scenario.mocks.faults) {
    rule.triggers.count = Count::chain;
    rule.triggers.chains = {facts.first_write};
  }
  return facts.first_write != 0;
}

}  // namespace

std::vector<Scenario> plan_audit(const AuditTarget& target, const RunOptions& options) {
  const std::string upstreams = upstreams_text(target);
  const LoadOptions loading{
      .command = target.command,
      .substitutes = {{"audit/_upstreams.toml", upstreams}, {"audit/_llm.toml", upstreams}},
      .needs_subject = true};
  const auto load = [&](std::string_view name, std::string_view text) {
    Scenario scenario = load_scenario({fs::path("audit") / name, std::string(text)}, loading);
    auto& variables = scenario.mocks.upstreams.front().variables;
    variables.insert(variables.end(), target.variables.begin(), target.variables.end());
    return scenario;
  };
  const Scenario healthy =
      load("healthy.toml", "include = [\"_upstreams.toml\"]\nexpect.outcome = [\"success\", \"degraded\"]\n");
  const HealthyRunFacts facts = facts_from(healthy, run_healthy(healthy, options, pointing_advice));
  std::vector<Scenario> scenarios;
  for (const auto& [name, text] : audit_catalogue()) {
    const bool for_llm = text.find("_llm.toml") != std::string_view::npos;
    if (name.starts_with('_') || (for_llm && !facts.uses_llm)) continue;
    Scenario scenario = load(name, text);
    if (fit(scenario, facts)) scenarios.push_back(std::move(scenario));
  }
  return scenarios;
}

}  // namespace brownout
