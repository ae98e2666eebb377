#include <algorithm>
#include <filesystem>

#include <fmt/format.h>

#include "core/base/bad_input.hpp"
#include "harness/cli/prepare_gate.hpp"
#include "harness/cli/publish.hpp"
#include "harness/cli/reproduce.hpp"
#include "harness/cli/run_selected.hpp"
#include "harness/policy/policy_cards.hpp"
#include "harness/process/interrupt.hpp"

namespace brownout {
namespace {

void check_target(const AuditTarget& target) {
  if (!target.command && target.scenario.empty()) {
    throw BadInput("name the program to audit after --, as in: brownout audit -- python3 client.py");
  }
  if (!target.scenario.empty() && (!target.apis.empty() || !target.proxy.empty() || !target.start.empty()))
    throw BadInput(
        "with --scenario the upstreams come from the file, so set `api`, `proxy` or `start` there");
  if (!target.scenario.empty() && !target.hosts.empty())
    throw BadInput("with --scenario the upstreams come from the file, so set `host` there");
  if (!target.scenario.empty() && (!target.protos.empty() || target.http2))
    throw BadInput("with --scenario the upstreams come from the file, so set `proto` or `http2` there");
  if (target.apis.size() > 1 && (!target.proxy.empty() || !target.start.empty()))
    throw BadInput(
        "--proxy and --start are for one --api. For several, write an upstream for each in a file, and name "
        "that with --scenario");
  if (target.protos.empty() && !target.proto_paths.empty())
    throw BadInput("--proto-path is for the imports of --proto");
  if (!target.start.empty() && (target.hosts.size() > 1 || std::ranges::count(target.hosts, "*") > 0))
    throw BadInput(
        "--start is for one upstream. For several, write each in a file, and name that with --scenario");
  const bool is_whole = target.proxy.find("{{") == std::string::npos;
  if (!target.proxy.empty() && is_whole && !parse_origin(target.proxy) && !parse_tcp_address(target.proxy)) {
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
  for (const auto& api : target.apis) add("--api", api);
  add("--proxy", target.proxy);
  add("--start", target.start);
  add("--scenario", target.scenario);
  for (const auto& variable : target.variables) add("--env", variable);
  for (const auto& host : target.hosts) add("--intercept", host);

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
  // The first also answers the requests of tools, which a server of MCP cannot.
  std::ranges::stable_partition(target.apis, [](const std::string& api) { return api != "mcp"; });
  const GateOptions gate = prepare_gate(arguments);
  const auto reproduce = [&](const Scenario& scenario) {
    return reproduce_command(words_for(target, scenario), arguments, scenario.plan.seed);
  };
  Lab lab(arguments.jobs, announce_note);
  Console console;
  // Whoever chooses scenarios has asked for them.
  if (!arguments.verbose && arguments.selection.filters.empty() && arguments.selection.tags.empty())
    console.be_brief();
  Audit audit;
  try {
    audit = prepare_audit(target, lab);
  } catch (const Interrupted&) {
    return publish_interrupted(arguments, console);
  }
  Suite suite = run_selected(
      std::move(audit.scenarios), arguments, lab, reproduce, gate, console, [&](Results& results) {
        if (const auto left_out = audit.coverage.left_out.size(); left_out > 0)
          results.warnings.push_back(fmt::format(
              "the program makes too many kinds of request, and no fault was aimed at {} of them", left_out));
        results.coverage = std::move(audit.coverage);
        add_policy_cards(results);
      });
  return publish_results(std::move(suite), arguments, console);
}

}  // namespace brownout
