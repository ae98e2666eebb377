#include "harness/audit/audit.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "harness/audit/aimed_scenarios.hpp"
#include "harness/audit/audited_upstreams.hpp"
#include "harness/run/healthy.hpp"
#include "harness/run/scenario_secrets.hpp"
#include "harness/scenario/load.hpp"
#include "mocks/apis/api.hpp"
#include "mocks/faults/fault.hpp"

namespace brownout {

std::span<const std::pair<std::string_view, std::string_view>> audit_catalogue();

namespace {

namespace fs = std::filesystem;

constexpr std::string_view pointing_advice =
    "Point the program at the mock: its URL is in the variable UPSTREAM_URL, replaces {{upstream.url}} in "
    "the arguments,\n"
    "and goes into any variable that --env NAME names. The mock answers every request with "
    "{\"ok\":true,\"value\":\"Hello world\"};\n"
    "for an SDK add --api openai, anthropic, gemini, aws or mcp, and for other replies --scenario FILE.\n"
    "For gRPC use {{upstream.host}}:{{upstream.port}}, and add --proto FILE.\n"
    "If its hosts are written into it, add --intercept '*'.";

constexpr std::string_view recording_advice =
    "If it needs its real hosts' replies, `brownout record FILE -- COMMAND` writes them down, and `brownout "
    "import` takes\n"
    "them from OpenAPI or HAR. Then audit it with --scenario FILE.";

/// Of a file's own expectations, an audit keeps what says how to judge.
Overrides overrides_for(const AuditTarget& target) {
  std::vector<Scenario> files;
  if (!target.scenario.empty())
    files.push_back(
        load_scenario({target.scenario}, {.command = target.command, .overrides = target.overrides}));
  target.overrides.check_against(files);
  return files.empty() ? target.overrides : Overrides{files.front().expect.skip, files.front().time_limit};
}

bool has_tag(const Scenario& scenario, std::string_view tag) {
  return std::ranges::count(scenario.tags, tag) > 0;
}

/// A file that asks for an API's own errors can only be loaded where every upstream has them.
bool has_its_api(std::string_view text, const MockSpec& mocks) {
  return std::ranges::all_of(mocks.upstreams, [&](const UpstreamSpec& upstream) {
    if (text.find("_aws.toml") != std::string_view::npos) return upstream.api == &aws_api();
    return text.find("_llm.toml") == std::string_view::npos || (upstream.api && upstream.api->is_model());
  });
}

/// The files of the catalogue are about HTTP.
void leave_out_databases(MockSpec& mocks) {
  FaultRule& rule = mocks.faults.front();
  std::erase_if(rule.routes, [&](std::size_t route) { return mocks.relays_bytes(route); });
  std::erase_if(rule.upstreams, [&](std::size_t upstream) { return mocks.upstreams[upstream].tcp_server; });
}

/// Aims a file's passing fault at the first request that it suits. False if it has nothing to show about this
/// program.
bool fit(Scenario& scenario, const Targets& targets, bool only_request) {
  FaultRule& rule = scenario.mocks.faults.front();
  if (has_tag(scenario, "stream")) {
    // Requests that do not stream would use up `first` without meeting the fault.
    rule.triggers.count = Count::chain;
    return std::ranges::any_of(targets.all, &Target::streams);
  }
  // The calls of gRPC get such faults in their own terms.
  const bool is_about_http = rule.fault->needs_json() || rule.fault->symptom() == Symptom::error_status;
  const Target* target = targets.first([&](const RequestTraits& traits) {
    if (is_about_http && traits.is_grpc) return false;
    return has_tag(scenario, "write") ? traits.writes : !rule.fault->needs_json() || traits.has_json_reply;
  });
  // Declining to repeat a write is right.
  if (!target || !target->only_reads || target->optional) scenario.expect.outcomes.clear();
  if (!target) return !has_tag(scenario, "write") && !rule.fault->needs_json() && !targets.first();
  if (rule.triggers.first) rule.triggers.aim = target->aim;
  if (rule.triggers.first || only_request) scenario.aimed_at = target->name;
  return true;
}

/// No scenario may fail a client for sitting out what the audit itself asked for.
void set_time_limit(Scenario& scenario, bool in_real_time) {
  using namespace std::chrono_literals;
  constexpr Duration real_time_limit = 5min;
  constexpr Duration longest_hint = 3min;
  scenario.patient = !scenario.time_limit && (scenario.patient || in_real_time);
  if (!scenario.time_limit && in_real_time) scenario.time_limit = real_time_limit;
  if (scenario.time_limit && has_tag(scenario, "hint")) *scenario.time_limit += longest_hint;
}

/// Loads files of the catalogue with the audited upstreams in the place of their own.
class Loader {
 public:
  Loader(const AuditTarget& target, const std::vector<std::string>& hosts)
      : target_(target),
        options_{.command = target.command,
                 .needs_subject = true,
                 .overrides = overrides_for(target),
                 .catches_all_beside_api = target.scenario.empty()} {
    const std::string upstreams = upstreams_text(target, hosts);
    options_.substitutes = {
        {"audit/_upstreams.toml", upstreams}, {"audit/_llm.toml", upstreams}, {"audit/_aws.toml", upstreams}};
  }

  Scenario load(std::string_view name, std::string_view text) const {
    Scenario scenario = load_scenario({fs::path("audit") / name, std::string(text)}, options_);
    auto& variables = scenario.mocks.upstreams.front().variables;
    variables.insert(variables.end(), target_.variables.begin(), target_.variables.end());
    scenario.reference = ReferenceUse::always;
    scenario.expect.author = target_.scenario.empty() ? Author::audit : Author::audit_of_file;
    scenario.expect.policy.declared = false;
    return scenario;
  }

  Scenario healthy() const {
    return load("healthy.toml",
                "include = [\"_upstreams.toml\"]\nexpect.outcome = [\"success\", \"degraded\"]\n");
  }

 private:
  const AuditTarget& target_;
  LoadOptions options_;
};

std::vector<std::string> hosts_of(const AuditTarget& target, const RunOptions& options) {
  if (std::ranges::count(target.hosts, "*") == 0) return target.hosts;
  const Scenario trial = Loader(target, hosts_to_try(target.hosts)).healthy();
  return hosts_to_audit(target, run_once(trial, options.clock.value_or(trial.clock), 0, 0).hosts_reached);
}

}  // namespace

AuditPlan plan_audit(const AuditTarget& target, const RunOptions& options) {
  const Loader loader(target, hosts_of(target, options));
  const Scenario healthy = loader.healthy();
  AuditPlan plan{.references = std::make_shared<ReferenceRuns>(healthy, options.clock.value_or(healthy.clock),
                                                               options.seed.value_or(healthy.seed))};
  run_healthy(healthy, *plan.references, options,
              healthy.mocks.intercepts() ? recording_advice : pointing_advice);
  const RunRecord& record = plan.references->records().front();
  Secrets secrets = secrets_of(healthy);
  secrets.learn(record.seen.secrets);
  const Targets targets =
      find_targets(*plan.references->reference(), facts_of(healthy.mocks), secrets, healthy.restarts());
  const bool only_request =
      targets.all.size() == 1 && targets.first() && !targets.all[0].optional && !targets.all[0].has_fallback;
  const bool has_only_bytes = !targets.all.empty() && !targets.first();
  for (const auto& [name, text] : audit_catalogue()) {
    if (name.starts_with('_') || has_only_bytes || !has_its_api(text, healthy.mocks)) continue;
    Scenario scenario = loader.load(name, text);
    leave_out_databases(scenario.mocks);
    if (fit(scenario, targets, only_request)) plan.scenarios.push_back(std::move(scenario));
  }
  std::ranges::move(aimed_scenarios(healthy, targets, only_request), std::back_inserter(plan.scenarios));
  for (auto& scenario : plan.scenarios) set_time_limit(scenario, record.clock == ClockKind::real);
  plan.coverage = targets.coverage;
  return plan;
}

}  // namespace brownout
