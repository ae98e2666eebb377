#include "harness/cli/run_selected.hpp"

#include <fmt/format.h>

#include "harness/cli/reproduce.hpp"
#include "harness/gate/confirm.hpp"
#include "harness/run/problem_lines.hpp"

namespace brownout {

Suite run_selected(std::vector<Scenario> scenarios, const Arguments& arguments, Lab& lab,
                   const Reproduce& reproduce, const GateOptions& gate, Console& console,
                   const std::function<void(Results&)>& describe) {
  Selected selected = select(std::move(scenarios), arguments.selection);
  console.fit(selected.scenarios);
  Suite suite = run_suite(selected.scenarios, lab, reproduce, console);
  Results& results = suite.results;
  results.left_out = std::move(selected.left_out);
  results.warnings = lab.notes();
  std::ranges::move(selected.warnings, std::back_inserter(results.warnings));
  results.shard = std::move(selected.shard);
  if (results.shard) results.shard->suite += "-" + command_digest(arguments);
  if (results.shard && arguments.overrides.seed)
    results.shard->suite += fmt::format("-{}", *arguments.overrides.seed);
  results.program = program_in(selected.scenarios);
  describe(results);
  apply_gate(results, gate);
  confirm_new_failures(selected.scenarios, lab, console, results);
  find_lines_of_problems(selected.scenarios, lab, console, results);
  return suite;
}

}  // namespace brownout
