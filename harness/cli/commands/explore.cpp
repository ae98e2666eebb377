#include "harness/explore/explore.hpp"

#include "harness/cli/prepare_gate.hpp"
#include "harness/cli/publish.hpp"
#include "harness/cli/reproduce.hpp"

namespace brownout {

ExitCode explore_command(const Arguments& arguments) {
  const ExploreTarget target{arguments.paths.front(), arguments.command,
                             std::filesystem::path(arguments.out) / "found", arguments.overrides};
  const GateOptions gate = prepare_gate(arguments);
  RunOptions options = arguments.run;
  options.reproduce = [&](const Scenario& scenario, std::uint64_t seed) {
    Arguments again = arguments;
    // A finding names its subject itself.
    if (scenario.file != target.file) again.command.reset();
    return reproduce_command({scenario.file == target.file ? "explore" : "run", scenario.file}, again, seed);
  };
  Console console;
  Suite suite{explore(target, arguments.search, options, console)};
  console.fit(suite.results.scenarios);
  for (const auto& scenario : suite.results.scenarios) console.judged(scenario);
  apply_gate(suite.results, gate);
  return publish_results(suite, arguments, console);
}

}  // namespace brownout
