#include "harness/serve/serve.hpp"

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include <climits>
#include <fmt/format.h>

#include "core/base/placeholders.hpp"
#include "core/base/text.hpp"
#include "harness/cli/outputs.hpp"
#include "harness/cli/prepare_gate.hpp"
#include "harness/cli/publish.hpp"
#include "harness/cli/reproduce.hpp"
#include "harness/scenario/load.hpp"
#include "reports/files.hpp"

namespace brownout {
namespace {

/// A line is dropped if nobody is reading, since the upstreams must not wait for a full pipe.
void print_live(const std::string& line) {
  pollfd log{STDERR_FILENO, POLLOUT, 0};
  if (poll(&log, 1, 0) == 1) print(stderr, clip(line, PIPE_BUF / 2) + "\n");
}

void announce(const Listening& listening, const std::filesystem::path& out) {
  const auto field = [](std::string_view name, std::string_view value) {
    return fmt::format(R"("{}": "{}")", escape(name, Escaping::json), escape(value, Escaping::json));
  };
  const auto object = [&](const Pairs& pairs) {
    std::string fields;
    for (const auto& [name, value] : pairs) fields += (fields.empty() ? "" : ", ") + field(name, value);
    return "{" + fields + "}";
  };
  const std::string commands =
      listening.commands.empty() ? "" : R"(, "commands": )" + object(listening.commands);
  std::string authority;
  if (!listening.authority_pem.empty()) {
    const auto file = std::filesystem::absolute(out / "ca.pem");
    write_whole(file, listening.authority_pem);
    authority = ", " + field("ca", file.string());
  }
  print(stdout, fmt::format("{{\"upstreams\": {}, {}{}{}}}\n", object(listening.upstreams),
                            field("control", listening.control), authority, commands));
}

}  // namespace

ExitCode serve_command(const Arguments& arguments) {
  Scenario scenario = load_scenario({arguments.paths.front()}, {.overrides = arguments.overrides});
  GateOptions gate = prepare_gate(arguments);
  if (std::ranges::any_of(scenario.world->mocks.upstreams, &UpstreamSpec::may_use_tls))
    check_authority_file(std::filesystem::path(arguments.out) / "ca.pem");
  ServeOptions options{
      .host = arguments.host,

      .reproduce = reproduce_command({"serve", scenario.file}, arguments, scenario.plan.seed),
      .gate = std::move(gate),
      .on_listening = [&](const Listening& listening) { announce(listening, arguments.out); },
      .note = announce_note,
      .on_full =
          [] {
            print_live(
                "The history is full: requests are answered, but not recorded or shown, until POST /run.");
          }};
  if (!arguments.quiet)
    options.on_exchange = [](const Exchange& exchange) { print_live(render_exchange(exchange)); };
  Suite suite{serve(std::move(scenario), options)};
  Console console;
  console.judged(suite.results.scenarios.front());
  return publish_results(std::move(suite), arguments, console);
}

}  // namespace brownout
