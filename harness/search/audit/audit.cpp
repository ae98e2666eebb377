#include "harness/search/audit/audit.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "harness/run/healthy.hpp"
#include "harness/scenario/load.hpp"
#include "harness/search/audit/audit_scenarios.hpp"
#include "harness/search/audit/audited_upstreams.hpp"
#include "harness/search/audit/new_items.hpp"

namespace brownout {

namespace {

constexpr std::string_view pointing_advice =
    "Point the program at the mock: its URL is in the variable UPSTREAM_URL, replaces {{upstream.url}} in "
    "the arguments,\n"
    "and goes into any variable that --env NAME names. The mock answers every request with "
    "{\"ok\":true,\"value\":\"Hello world\"};\n"
    "for an SDK add --api openai, anthropic, gemini, bedrock, ollama, aws or mcp, once for each that it "
    "uses,\n"
    "and for other replies --scenario FILE.\n"
    "For gRPC use {{upstream.host}}:{{upstream.port}}, and add --proto FILE.\n"
    "If its hosts are written into it, add --intercept '*'.";

constexpr std::string_view recording_advice =
    "If it needs its real hosts' replies, `brownout record FILE -- COMMAND` writes them down, and `brownout "
    "import` takes\n"
    "them from OpenAPI or HAR. Then audit it with --scenario FILE.";

/// Of a file's own expectations, an audit keeps what says how to judge.
Overrides overrides_for(const AuditTarget& target, const std::vector<Scenario>& files) {
  Overrides overrides = target.overrides;
  if (!files.empty()) {
    overrides.skip = files.front().expect.skip;
    overrides.time_limit = files.front().plan.time_limit;
  }
  target.overrides.check_against(files);
  return overrides;
}

Scenario healthy_scenario(const AuditTarget& target, const std::vector<std::string>& hosts,
                          const std::string& keys = "") {
  const std::string text = "name = \"healthy\"\nexpect.outcome = [\"success\", \"degraded\"]\n" + keys +
                           upstreams_text(target, hosts);
  std::vector<Scenario> files;
  if (!target.scenario.empty())
    files.push_back(
        load_scenario({target.scenario}, {.command = target.command, .overrides = target.overrides}));
  Scenario scenario =
      load_scenario({"the audit's options", text}, {.command = target.command,
                                                    .needs_subject = true,
                                                    .overrides = overrides_for(target, files),
                                                    .is_for_search = true,
                                                    .url_variables = target.variables,
                                                    .catches_all_beside_api = target.scenario.empty()});
  scenario.reference = ReferenceUse::always;
  scenario.expect.author = target.scenario.empty() ? Author::audit : Author::audit_of_file;
  scenario.expect.policy.declared = false;
  if (!files.empty()) scenario.expect.tokens = files.front().expect.tokens;
  return scenario;
}

std::vector<std::string> hosts_of(const AuditTarget& target, Lab& lab) {
  if (std::ranges::count(target.hosts, "*") == 0) return target.hosts;
  const Scenario trial = healthy_scenario(target, hosts_to_try(target.hosts));
  return hosts_to_audit(target, lab.run(trial.world, trial.plan_for(0)).hosts_reached);
}

}  // namespace

Audit prepare_audit(const AuditTarget& target, Lab& lab) {
  constexpr Duration limit_in_real_time = std::chrono::minutes{5};
  const auto hosts = hosts_of(target, lab);
  Scenario healthy = with_items_left_to_create(
      [&](const std::string& keys) { return healthy_scenario(target, hosts, keys); }, lab);
  const Healthy seen =
      run_healthy(healthy, lab, "", healthy.world->mocks.intercepts() ? recording_advice : pointing_advice);
  const auto& references = seen.references;
  const Trace& trace = references->traces().front();
  if (trace.clock == ClockKind::real && !healthy.plan.time_limit) {
    healthy.plan.time_limit = limit_in_real_time;
    healthy.plan.limit_is_soft = true;
  }
  const Targets targets = find_targets(*references->reference(), *healthy.world, seen.secrets);
  const auto unaimed = unaimed_injections(trace, *healthy.world);
  if (targets.all.empty() && unaimed.empty())
    throw BadInput(
        "no request of the subject got an answer from a route, so there is nothing to aim a fault at");
  return {audit_scenarios(healthy, targets, unaimed), targets.coverage, references};
}

}  // namespace brownout
