#include <algorithm>

#include <fmt/format.h>

#include "core/base/placeholders.hpp"
#include "core/base/strings.hpp"
#include "harness/scenario/sections/sections.hpp"
#include "mocks/faults/fault.hpp"

namespace brownout {
namespace {

ProgramSpec read_program(Table& table, const LoadOptions& options) {
  const auto* key = table.has("service") ? "service" : "command";
  ProgramSpec program{.command = read_command(table, key).value_or(CommandLine{}),
                      .env = table.pattern_pairs("env"),
                      .input = table.pattern("stdin"),
                      .degraded_when = read_sought_texts(table, "degraded_when"),
                      .crashed_when = table.text("crashed_when").value_or(""),
                      .restart = table.flag("restart").value_or(false)};
  if (options.command) program.command = *options.command;
  if (const auto cwd = table.text("cwd")) {
    program.cwd = table.find("cwd")->resolve(*cwd);
  } else if (!options.command && table.has(key)) {
    program.cwd = table.find(key)->resolve("");
  }
  return program;
}

/// `setup` or `observe`, which have the subject's environment. `given` is the command line's.
std::optional<ProgramSpec> read_tool(Table& table, std::string_view key, const ProgramSpec& program,
                                     const std::string& given) {
  const auto command = read_command(table, key);
  if (!given.empty()) return ProgramSpec{.command = {{given}, true}, .env = program.env};
  if (!command) return std::nullopt;
  return ProgramSpec{.command = *command,
                     .env = program.env,
                     .cwd = table.has("cwd") ? program.cwd : table.find(key)->resolve("")};
}

void read_subject_table(Table& top, Table& table, const LoadOptions& options, const Placeholders& allowed,
                        World& world) {
  table.at_most_one_of({"command", "service"});
  ProgramSpec program = read_program(table, options);
  world.setup = read_tool(table, "setup", program, options.overrides.setup);
  world.observe = read_tool(table, "observe", program, options.overrides.observe);
  const bool has_own = table.has("command") || table.has("service");
  if (has_own && world.is_workflow()) {
    table.report_error(table.has("command") ? "command" : "service",
                       "this scenario has steps as well as a program",
                       "keep the [[step]] tables or the program: a scenario has one subject");
  }
  std::vector<int> rerun_on;
  for (const Node* code : table.items("rerun_on"))
    rerun_on.push_back(static_cast<int>(table.integer_of(*code, "rerun_on", 1, 255).value_or(1)));
  if (table.has("service") || (options.command && (table.has("call") || top.has("call")))) {
    if (!rerun_on.empty())
      table.report_error("rerun_on", "`rerun_on` is for a command",
                         "leave it out: a service does not exit between calls");
    world.subject = read_service(top, table, std::move(program), allowed);
    return;
  }
  for (const auto* key : {"ready", "ready_within", "call", "json", "headers", "poll", "succeeded_when",
                          "failed_when", "parallel"}) {
    if (table.has(key))
      table.report_error_at(table.find(key)->key_span(), fmt::format("`{}` is for a service", key),
                            "write `service` in place of `command`");
  }
  for (const auto* key : {"call", "process"}) {
    if (!top.has(key)) continue;
    top.report_error_at(top.find(key)->key_span(), fmt::format("`{}` is for a scenario with a service", key),
                        R"(add service = ["./server"] to [subject])");
  }
  if (has_own || options.command) world.subject = CommandSpec{std::move(program), std::move(rerun_on)};
}

void refuse_crash_of_workflow(Table& top, const Scenario& scenario) {
  const auto crashes = [](const FaultRule& rule) { return rule.fault->symptom() == Symptom::crash; };
  if (scenario.world->is_workflow() && std::ranges::any_of(scenario.plan.faults, crashes)) {
    top.report_error("fault",
                     R"(a "crash" fault needs a process to end, and a workflow runs inside brownout)",
                     "give the scenario a `command` or a `service` in place of its steps");
  }
}

void check_faults_of_calls(Table& top, const Scenario& scenario) {
  const ServiceSpec* service = scenario.world->service();
  std::vector<std::string> names;
  if (service) std::ranges::transform(service->calls, std::back_inserter(names), &CallSpec::name);
  std::erase(names, "");
  for (const FaultRule& rule : scenario.plan.faults) {
    const auto how = rule.fault->on_call();
    if (!how) continue;
    const auto report = [&](std::string_view problem, std::string advice) {
      top.report_error("fault", fmt::format(R"(the "{}" fault at {} {})", rule.kind, rule.place, problem),
                       std::move(advice));
    };
    if (!service) return report("needs a service to call", "add `service` to [subject]");
    if (how->kind == CallFault::Kind::reorder && names.size() < 2)
      return report("needs two calls to swap", "write them as [[call]] tables");
    for (const std::string& name : rule.calls) {
      if (std::ranges::count(names, name) == 0)
        report(fmt::format(R"(names "{}", which is no [[call]])", name),
               names.empty() ? R"(write on = "call")" : suggestion(name, names));
    }
  }
}

/// A program's own arguments may hold braces, so only what is clearly meant for us is checked.
void check_given_command(const CommandLine& command, const Placeholders& known, const Scenario& scenario) {
  for (const auto& word : command.words) {
    for (const auto& name : placeholders(word)) {
      if (!name.ends_with(".url") || std::ranges::count(known, name) > 0) continue;
      throw BadInput(fmt::format("{{{{{}}}}} in the command names no upstream of {}: {}", name, scenario.file,
                                 suggestion(name, known)));
    }
  }
}

}  // namespace

std::optional<CommandLine> read_command(Table& table, std::string_view key) {
  const Node* node = table.find(key);
  if (!node) return std::nullopt;
  table.check_placeholders(*node);
  CommandLine command{table.texts(key), !node->is(Node::Kind::list)};
  if (!command.words.empty() && !trimmed(command.words.front()).empty()) return command;
  table.report_error(key, fmt::format("`{}` names no program", key),
                     R"(write a list like ["python3", "client.py"], or one string for the shell)");
  return std::nullopt;
}

void read_subject(Table& top, const Names& names, const LoadOptions& options, Scenario& scenario,
                  World& world) {
  if (options.command) check_given_command(*options.command, names.placeholders(), scenario);
  Placeholders allowed = names.placeholders();
  allowed.emplace_back("state");
  // The command line may give a scenario with no [subject] all that one holds.
  const Node nothing{.span = top.node().span};
  top.within(top.has("subject") ? *top.find("subject") : nothing, "[subject]", [&](Table& table) {
    if (table.has("service")) allowed.emplace_back("port");
    table.allow(&allowed);
    read_subject_table(top, table, options, allowed, world);
    read_files(top, table, options.overrides, world);
  });
  refuse_crash_of_workflow(top, scenario);
  check_faults_of_calls(top, scenario);

  LoadSpec& load = scenario.plan.load;
  if (world.is_service()) load.settle = std::chrono::seconds{1};
  top.within("load", [&](Table& table) {
    load = {table.count("calls", 1, 100'000).value_or(1), table.count("concurrency", 1, 1000).value_or(1),
            table.duration("every").value_or(Duration::zero()),
            table.duration("settle").value_or(load.settle)};
  });
}

}  // namespace brownout
