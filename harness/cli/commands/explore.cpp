#include "harness/search/explore.hpp"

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
  const auto reproduce = [&](const Scenario& scenario) {
    if (scenario.file == target.file)
      return reproduce_command({"explore", scenario.file}, arguments, scenario.plan.seed);
    // A finding holds its subject and its options itself.
    return reproduce_command({"run", scenario.file}, {.overrides = {.clock = arguments.overrides.clock}},
                             scenario.plan.seed);
  };
  Lab lab(arguments.jobs, announce_note);
  Console console;
  Suite suite;
  try {
    suite = explore(target, arguments.search, lab, reproduce, console);
  } catch (const Interrupted&) {
    return publish_interrupted(arguments, console);
  }
  std::ranges::copy(lab.notes(), std::inserter(suite.results.warnings, suite.results.warnings.begin()));
  if (suite.results.shard) suite.results.shard->suite += "-" + command_digest(arguments);
  link_findings(suite.results, arguments.out);
  console.fit(suite.results.scenarios);
  for (const auto& scenario : suite.results.scenarios) console.judged(scenario);
  apply_gate(suite.results, gate);
  return publish_results(std::move(suite), arguments, console);
}

}  // namespace brownout
