#include <filesystem>

#include "core/base/bad_input.hpp"
#include "harness/audit/inference.hpp"
#include "harness/audit/policy_cards.hpp"
#include "harness/cli/prepare_gate.hpp"
#include "harness/cli/publish.hpp"
#include "harness/cli/reproduce.hpp"
#include "harness/cli/run_selected.hpp"
#include "harness/process/interrupt.hpp"

namespace brownout {
namespace {

void check_target(const AuditTarget& target) {
  if (!target.command && target.scenario.empty()) {
    throw BadInput("name the program to audit after --, as in: brownout audit -- python3 client.py");
  }
  if (!target.scenario.empty() && (!target.api.empty() || !target.proxy.empty())) {
    throw BadInput("with --scenario the upstreams come from the file, so set `api` or `proxy` there");
  }
  if (!target.scenario.empty() && (!target.hosts.empty() || !target.allow_hosts.empty()))
    throw BadInput("with --scenario the upstreams come from the file, so set `host` or `allow_hosts` there");
  if (!target.scenario.empty() && (!target.protos.empty() || target.http2))
    throw BadInput("with --scenario the upstreams come from the file, so set `proto` or `http2` there");
  if (target.protos.empty() && !target.proto_paths.empty())
    throw BadInput("--proto-path is for the imports of --proto");
  if (target.hosts.empty() && !target.allow_hosts.empty())
    throw BadInput("--allow-host is for a program that --intercept has sealed in");
  if (!target.proxy.empty() && !parse_origin(target.proxy) && !parse_tcp_address(target.proxy)) {
    throw BadInput(
        "--proxy needs the URL of a server, such as https://api.example.com, with no user name or query");
  }
}

std::vector<std::string> words_for(const AuditTarget& target, const Scenario& scenario) {
  std::vector<std::string> words{"audit", "--filter",
                                 std::filesystem::path(scenario.file).filename().string()};
  const auto add = [&](const char* option, const std::string& value) {
    if (!value.empty()) words.insert(words.end(), {option, value});
  };
  add("--api", target.api);
  add("--proxy", target.proxy);
  add("--scenario", target.scenario);
  for (const auto& variable : target.variables) add("--env", variable);
  for (const auto& host : target.hosts) add("--intercept", host);
  for (const auto& host : target.allow_hosts) add("--allow-host", host);
  for (const auto& file : target.protos) add("--proto", file);
  for (const auto& folder : target.proto_paths) add("--proto-path", folder);
  if (target.http2) words.emplace_back("--http2");
  return words;
}

}  // namespace

ExitCode audit_command(const Arguments& arguments) {
  AuditTarget target = arguments.audit;
  target.command = arguments.command;
  target.overrides = arguments.overrides;
  check_target(target);
  const GateOptions gate = prepare_gate(arguments);
  RunOptions options = arguments.run;
  options.reproduce = [&](const Scenario& scenario, std::uint64_t seed) {
    return reproduce_command(words_for(target, scenario), arguments, seed);
  };
  Console console;
  AuditPlan plan;
  try {
    plan = plan_audit(target, options);
  } catch (const Interrupted&) {
    return publish_interrupted(arguments, console);
  }
  options.references = plan.references;
  options.wants_more_runs = [](const Scenario& scenario, const History& history) {
    return scenario.aimed_at && scenario.repeat > 1 && std::ranges::count(scenario.tags, "schedule") > 0 &&
           schedule_is_unclear(history);
  };
  const Suite suite =
      run_selected(std::move(plan.scenarios), arguments, options, gate, console, [&](Results& results) {
        results.coverage = std::move(plan.coverage);
        add_policy_cards(results);
      });
  return publish_results(suite, arguments, console);
}

}  // namespace brownout
