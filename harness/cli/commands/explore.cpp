#include "harness/explore/explore.hpp"

#include "harness/cli/finding_links.hpp"
#include "harness/cli/outputs.hpp"
#include "harness/cli/prepare_gate.hpp"
#include "harness/cli/publish.hpp"
#include "harness/cli/reproduce.hpp"
#include "harness/process/interrupt.hpp"

namespace brownout {

ExitCode explore_command(const Arguments& arguments) {
  const ExploreTarget target{arguments.paths.front(), arguments.command,
                             std::filesystem::path(arguments.out) / "found", arguments.overrides};
  const GateOptions gate = prepare_gate(arguments);
  require_writable_folder(target.found);
  RunOptions options = arguments.run;
  options.reproduce = [&](const Scenario& scenario, std::uint64_t seed) {
    Arguments again = arguments;
    // A finding names its subject itself.
    if (scenario.file != target.file) again.command.reset();
    return reproduce_command({scenario.file == target.file ? "explore" : "run", scenario.file}, again, seed);
  };
  Console console;
  Suite suite;
  try {
    suite.results = explore(target, arguments.search, options, console);
  } catch (const Interrupted&) {
    return publish_interrupted(arguments, console);
  }
  if (suite.results.shard) suite.results.shard->suite += "-" + command_digest(arguments);
  link_findings(suite.results, arguments.out);
  console.fit(suite.results.scenarios);
  for (const auto& scenario : suite.results.scenarios) console.judged(scenario);
  apply_gate(suite.results, gate);
  return publish_results(suite, arguments, console);
}

}  // namespace brownout
