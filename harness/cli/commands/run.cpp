#include <filesystem>

#include "harness/cli/prepare_gate.hpp"
#include "harness/cli/publish.hpp"
#include "harness/cli/reproduce.hpp"
#include "harness/cli/run_selected.hpp"
#include "harness/scenario/load.hpp"

namespace brownout {

ExitCode run_command(const Arguments& arguments) {
  auto scenarios = load_scenarios(
      arguments.paths,
      {.command = arguments.command,
       .needs_subject = true,
       .overrides = arguments.overrides,
       .passed_over = arguments.accepted.empty() ? arguments.save_accepted : arguments.accepted});
  const GateOptions gate = prepare_gate(arguments);
  const auto reproduce = [&](const Scenario& scenario) {
    return reproduce_command({"run", scenario.file}, arguments, scenario.plan.seed);
  };
  Lab lab(arguments.jobs, announce_note);
  Console console;
  Suite suite =
      run_selected(std::move(scenarios), arguments, lab, reproduce, gate, console, [&](Results& results) {
        for (const auto& path : arguments.paths) {
          if (std::filesystem::is_directory(path)) results.folders.push_back(path);
        }
      });
  return publish_results(std::move(suite), arguments, console);
}

}  // namespace brownout
