#include "harness/cli/arguments.hpp"

#include <sched.h>

#include <algorithm>
#include <sstream>

#include <CLI/CLI.hpp>
#include <fmt/format.h>

#include "core/base/duration_text.hpp"
#include "core/base/strings.hpp"
#include "harness/cli/console.hpp"
#include "harness/cli/option_values.hpp"
#include "harness/scenario/toml/table.hpp"
#include "mocks/apis/api.hpp"
#include "mocks/routing/hosts.hpp"

namespace brownout {
namespace {

int usable_cores() {
  cpu_set_t cores{};
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

/// One subcommand's options. Each takes one value, and may be given again.
class Options {
 public:
  Options(CLI::App& app, Arguments& arguments, const char* name, const char* summary,
          ExitCode (*subcommand)(const Arguments&))
      : app_(*app.add_subcommand(name, summary)), arguments_(arguments) {
    app_.callback([&arguments, subcommand] { arguments.subcommand = subcommand; });
  }

  Options& value(const std::string& name, const char* kind, const char* help,
                 const std::function<void(const std::string&)>& take) {
    const auto each = [name, take](const std::vector<std::string>& values) {
      for (const auto& text : values) {
        try {
          if (text.empty()) throw std::invalid_argument("it needs a value");
          take(text);
        } catch (const std::invalid_argument& advice) {
          throw BadInput(fmt::format(R"({} cannot be "{}": {})", name, text, advice.what()));
        }
      }
      return true;
    };
    app_.add_option(name, each, help)->type_name(kind)->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
    return *this;
  }

  Options& text(const std::string& name, const char* kind, const char* help, std::string& into) {
    return value(name, kind, help, [&into](const auto& text) { into = text; });
  }

  Options& texts(const std::string& name, const char* kind, const char* help,
                 std::vector<std::string>& into) {
    return value(name, kind, help, [&into](const auto& text) { into.push_back(text); });
  }

  Options& hosts(const std::string& name, const char* help, std::vector<std::string>& into) {
    return value(name, "HOST", help, [&into](const auto& text) {
      if (std::ranges::count(into, parse_host_pattern(text)) == 0) into.push_back(parse_host_pattern(text));
    });
  }

  Options& flag(const std::string& name, const char* help, bool& into) {
    app_.add_flag(name, into, help);
    return *this;
  }

  Options& paths(const char* name, const char* help, int most) {
    app_.add_option(name, arguments_.paths, help)
        ->required()
        ->type_name("")
        ->expected(1, most)
        ->allow_extra_args(most != 1);
    return *this;
  }

  Options& operand(const char* name, const char* help, std::string& into) {
    app_.add_option(name, into, help)->required()->type_name("");
    return *this;
  }

  Options& examples(const char* text) {
    app_.footer(std::string("Examples:\n") + text);
    return *this;
  }

  Options& out() { return text("--out", "DIR", "Where the reports go (brownout-report)", arguments_.out); }

  Options& again() {
    return text("--again-in", "DIR", "Repeat a run: start in DIR if it is there, and keep the earlier report",
                arguments_.again_in);
  }

  Options& protos() {
    texts("--proto", "FILE", "A .proto file or descriptor set with the services that it calls",
          arguments_.audit.protos);
    return texts("--proto-path", "DIR", "A folder that the imports of those files start from",
                 arguments_.audit.proto_paths);
  }

  Options& complete() {
    return flag("--complete", "A search that --max-runs or --max-time cut short does not pass",
                arguments_.complete);
  }

  Options& seed() {
    return value("--seed", "N", "Fixes every fault decision (the scenario's, else 0)",
                 [&overrides = arguments_.overrides](const auto& text) {
                   overrides.seed =
                       whole_number<std::uint64_t>(text, 0, std::numeric_limits<std::int64_t>::max());
                 });
  }

  Options& running() {
    Overrides& overrides = arguments_.overrides;
    seed().value("--clock", "NAME", "auto, real, warp or virtual (auto)", [&overrides](const auto& text) {
      overrides.clock = static_cast<ClockKind>(index_among(clock_names, text));
    });
    texts("--files", "WHICH",
          "private (each run has its own view of your files), shared, or a further private DIR",
          overrides.files);
    text("--setup", "COMMAND",
         "Runs before each run, in the real folder; for a server that brownout does not start",
         overrides.setup);
    text("--observe", "COMMAND", "Prints the state after each run, to compare with the reference's",
         overrides.observe);
    texts("--skip", "CHECK", "A check that is not to be judged", overrides.skip);
    value("--time-limit", "DURATION", "How long a call may take (1h; 5m in an audit in real time)",
          [&overrides](const auto& text) {
            overrides.time_limit = parse_duration(text);
            if (overrides.time_limit == Duration::zero())
              throw std::invalid_argument("write a longer duration");
          });
    return value("--jobs", "N", "Runs at a time (the number of cores)",
                 [&jobs = arguments_.jobs](const auto& text) { jobs = whole_number(text, 1, 1024); });
  }

  Options& sealed() {
    hosts("--allow-host", "A real host that the program may still reach; '*' for every host",
          arguments_.overrides.allow_hosts);
    return flag("--real-writes", "Let writes go on to a real server that is not on loopback",
                arguments_.overrides.real_writes);
  }

  Options& selecting() {
    Selection& selection = arguments_.selection;
    texts("--filter", "TEXT", "Only scenarios with this in their name or file name", selection.filters);
    texts("--tag", "TAG", "Only scenarios with this tag", selection.tags);
    return shard(selection.shard);
  }

  Options& shard(std::optional<Shard>& into) {
    return value("--shard", "I/N", "Only part I of N; `brownout report` merges the parts",
                 [&into](const auto& text) { into = parse_shard(text); });
  }

  Options& verbose() {
    return flag("--verbose", "List the scenarios of an audit that pass, and show each problem in full",
                arguments_.verbose);
  }

  Options& gating() {
    value("--min-score", "[DIMENSION=]N", "Gate on a score, overall or of recovery, rollback or timing",
          [&thresholds = arguments_.thresholds](const auto& text) {
            thresholds.push_back(parse_threshold(text));
          });
    value("--fail-on", "WHAT", "any, or defect: problems of policy are then shown, and pass the gate (any)",
          [&only_defects = arguments_.only_defects](const auto& text) {
            only_defects = index_among(std::to_array<std::string_view>({"any", "defect"}), text) == 1;
          });
    text("--baseline", "FILE", "Gate on failures that this earlier result did not have", arguments_.baseline);
    value("--max-token-growth", "PERCENT",
          "Gate on scenarios that use so much more tokens than in the baseline",
          [&growth = arguments_.token_growth](const auto& text) { growth = whole_number(text, 0, 100'000); });
    text("--save-baseline", "FILE", "Store this result as a baseline", arguments_.save_baseline);
    text("--accepted", "FILE", "Gate on failures that this TOML list does not have", arguments_.accepted);
    return text("--save-accepted", "FILE", "Write this result's failures into such a list",
                arguments_.save_accepted);
  }

 private:
  CLI::App& app_;
  Arguments& arguments_;
};

constexpr int any_number = -1;
constexpr const char* scenario_paths = "Scenario files, or folders to search for them";

void describe_testing(CLI::App& app, Arguments& a) {
  Options(app, a, "run", "Run scenario files, score them, and gate on the result", run_command)
      .paths("PATH", scenario_paths, any_number)
      .out()
      .again()
      .running()
      .selecting()
      .gating()
      .examples(
          "  brownout run scenarios/\n"
          "  brownout run blip.toml -- python3 client.py\n"
          "  brownout run scenarios/ --min-score 90 --min-score rollback=100");
  Options(app, a, "audit", "Put any program through the built-in catalogue of faults; no file needed",
          audit_command)
      .value("--api", "NAME",
             "It calls openai, anthropic, gemini, bedrock, ollama, aws or mcp; may be repeated",
             [&a](const auto& text) {
               add_once(a.audit.apis, std::string(api_names()[index_among(api_names(), text)]));
             })
      .hosts("--intercept", "A host whose connections reach a mock; '*' for every host", a.audit.hosts)
      .sealed()
      .texts("--env", "NAME", "A variable that gets the URL, besides UPSTREAM_URL", a.audit.variables)
      .text("--scenario", "FILE", "Take the upstreams from this file", a.audit.scenario)
      .text("--proxy", "URL", "A real server that answers in place of the mock", a.audit.proxy)
      .text("--start", "COMMAND", "Starts that server afresh for each run, on {{port}}", a.audit.start)
      .flag("--http2", "Offer HTTP/2 to the intercepted hosts' clients", a.audit.http2)
      .protos()
      .out()
      .again()
      .running()
      .selecting()
      .gating()
      .verbose()
      .examples(
          "  brownout audit -- curl -fsS --retry 3 '{{upstream.url}}/item'\n"
          "  brownout audit --intercept '*' -- python3 client.py\n"
          "  brownout audit --api openai -- python3 agent.py\n"
          "  brownout audit --env PAYMENTS_URL -- node client.mjs\n"
          "  brownout audit --start './server --port {{port}}' -- ./upload '{{upstream.url}}'");
}

void describe_exploring_and_serving(CLI::App& app, Arguments& a) {
  Options(app, a, "explore", "Search for faults that break the subject", explore_command)
      .paths("FILE", "A scenario with routes; its faults and expected outcome are set aside", 1)
      .value("--depth", "N", "Faults in one run, at most (2)",
             [&a](const auto& text) { a.search.depth = whole_number(text, 1, 8); })
      .value("--max-runs", "N", "Stop after this many runs (100000)",
             [&a](const auto& text) {
               a.search.runs = whole_number(text, 1, 100'000'000);
               a.search.runs_are_given = true;
             })
      .value("--max-time", "DURATION", "Stop after this much real time (10m)",
             [&a](const auto& text) {
               a.search.time = parse_duration(text);
               a.search.time_is_given = true;
             })
      .value(
          "--also", "FAULT", "Try a fault that few clients can survive: late_commit",
          [&a](const auto& text) { a.search.late_commits = one_of({"late_commit"}, text) == "late_commit"; })
      .flag("--thorough", "Also combine the minor faults, and add faults to runs that fail already",
            a.search.thorough)
      .sealed()
      .complete()
      .shard(a.search.shard)
      .out()
      .again()
      .running()
      .examples(
          "  brownout explore trip.toml -- python3 book_trip.py\n"
          "  brownout run brownout-report/found/");
  Options(app, a, "serve", "Run only the upstreams until Ctrl-C, then judge what they saw", serve_command)
      .paths("FILE", "A scenario", 1)
      .value("--host", "ADDRESS", "The IP address to listen on (127.0.0.1)",
             [&a](const auto& text) { a.host = ip_address(text); })
      .flag("--quiet", "No line for each exchange", a.quiet)
      .out()
      .again()
      .seed()
      .gating()
      .examples("  brownout serve outage.toml");
}

void describe_drafting(CLI::App& app, Arguments& a) {
  constexpr const char* file = "The scenario to write";
  constexpr const char* force = "Replace FILE if it is there";
  Options(app, a, "record", "Run a program once against its real hosts, and write their routes down",
          record_command)
      .paths("FILE", file, 1)
      .value("--to", "HOST=URL", "A server that answers in the place of that host",
             [&a](const auto& text) {
               const auto [host, origin] = parse_stand_in(text);
               a.stand_ins[host] = origin;
             })
      .hosts("--allow-host", "A host that is reached and not recorded, such as a database",
             a.overrides.allow_hosts)
      .flag("--http2", "Offer HTTP/2 to a client that also speaks HTTP/1", a.audit.http2)
      .protos()
      .flag("--force", force, a.force)
      .examples(
          "  brownout record shop.toml -- python3 sync.py\n"
          "  brownout audit --scenario shop.toml");
  Options(app, a, "import", "Write the routes of an OpenAPI description, a HAR file or WireMock's mappings",
          import_command)
      .operand("SOURCE", "JSON or YAML, or a folder of mappings", a.source)
      .paths("FILE", file, 1)
      .flag("--force", force, a.force)
      .examples("  brownout import openapi.yaml shop.toml");
}

void describe_housekeeping(CLI::App& app, Arguments& a) {
  Options(app, a, "report", "Merge results, gate on them, and render them again", report_command)
      .paths("RESULTS", "results.json files, one for each shard", any_number)
      .out()
      .gating()
      .complete()
      .verbose()
      .examples("  brownout report shard-*/results.json --min-score 90");
  Options(app, a, "list", "Name the scenarios, with their files and tags", list_command)
      .paths("PATH", scenario_paths, any_number)
      .selecting()
      .examples("  brownout list scenarios/ --tag payments");
  Options(app, a, "validate", "Check scenario files without running them", validate_command)
      .paths("PATH", scenario_paths, any_number)
      .examples("  brownout validate scenarios/");
  Options(app, a, "schema", "Print a JSON Schema of scenario files, for editors", schema_command)
      .examples("  brownout schema > scenario.schema.json");
  Options(app, a, "init", "Write a first scenario that runs; nothing is overwritten", init_command)
      .value("--ci", "NAME", "Also write a job for github or gitlab",
             [&a](const auto& text) { a.ci = one_of({"github", "gitlab"}, text); })
      .examples("  brownout init --ci github");
  Options(app, a, "completion", "Print the script with which a shell completes these commands",
          completion_command)
      .operand("SHELL", "bash, zsh or fish", a.shell)
      .examples("  source <(brownout completion bash)");
}

void describe_commands(CLI::App& app, Arguments& arguments) {
  describe_testing(app, arguments);
  describe_exploring_and_serving(app, arguments);
  describe_drafting(app, arguments);
  describe_housekeeping(app, arguments);
}

/// Newer releases of CLI11 would fill the examples like a paragraph.
void keep_footers_as_written(auto& formatter) {
  if constexpr (requires { formatter.enable_footer_formatting(false); })
    formatter.enable_footer_formatting(false);
}

void refuse_unknown_subcommand(const CLI::App& app, const std::string& word) {
  std::vector<std::string> names;
  for (const auto* subcommand : app.get_subcommands([](const CLI::App*) { return true; }))
    names.push_back(subcommand->get_name());
  if (word.starts_with('-') || std::ranges::count(names, word) > 0) return;
  throw BadInput(fmt::format(R"(unknown command "{}": {})", word, suggestion(word, names)));
}

}  // namespace

std::vector<CommandHelp> command_help() {
  CLI::App app;
  Arguments unused;
  describe_commands(app, unused);
  std::vector<CommandHelp> all;
  for (const CLI::App* command : app.get_subcommands([](const CLI::App*) { return true; })) {
    CommandHelp& help = all.emplace_back(CommandHelp{command->get_name(), command->get_description()});
    for (const CLI::Option* option : command->get_options()) {
      if (option->get_lnames().empty()) continue;
      help.options.push_back({option->get_lnames().front(), option->get_description(),
                              option->get_items_expected_max() > 0 ? option->get_type_name() : ""});
    }
  }
  return all;
}

std::variant<Arguments, ExitCode> parse_arguments(std::vector<std::string> words) {
  Arguments arguments{.jobs = usable_cores()};
  if (const auto dashes = std::ranges::find(words, "--"); dashes != words.end()) {
    if (dashes + 1 == words.end()) throw BadInput("no command follows --");
    arguments.command = {{dashes + 1, words.end()}};
    words.erase(dashes, words.end());
  }
  CLI::App app("Injects faults into an HTTP client, and scores its recovery, rollback and retry timing.",
               "brownout");
  app.set_version_flag("--version", "brownout " BROWNOUT_VERSION);
  keep_footers_as_written(*app.get_formatter());
  app.require_subcommand(1);
  describe_commands(app, arguments);
  app.footer(
      "Examples:\n  brownout audit -- curl -fsS --retry 3 '{{upstream.url}}/item'\n  brownout init && "
      "brownout run scenarios/\n\n"
      "A command after -- is the program to test.\n"
      "Exit codes: 0 the gate holds, 1 it does not, 2 bad usage or input, 3 brownout failed, 130 "
      "interrupted.");
  if (words.empty()) throw BadInput("name a command.\n\n" + app.help());
  const std::string name = words.front();
  refuse_unknown_subcommand(app, name);
  try {
    std::ranges::reverse(words);
    app.parse(words);
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() == 0) {
      std::ostringstream help;
      app.exit(error, help);
      print(stdout, help.str());
      return ExitCode::passed;
    }
    const auto* hint = name == "audit" && !arguments.command ? " The program to test goes after --." : "";
    throw BadInput(fmt::format("{}.{} See brownout {}--help", error.what(), hint,
                               name.starts_with('-') ? "" : name + " "));
  }
  if (arguments.command && name != "run" && name != "audit" && name != "explore" && name != "record") {
    throw BadInput(fmt::format("`brownout {}` takes no command after --", name));
  }
  if (!arguments.again_in.empty() && app.get_subcommand(name)->count("--out") == 0) arguments.out += "/again";
  return arguments;
}

}  // namespace brownout
