#include <filesystem>

#include "harness/cli/finding_links.hpp"
#include "harness/cli/prepare_gate.hpp"
#include "harness/cli/publish.hpp"
#include "harness/gate/load_results.hpp"
#include "harness/gate/merge.hpp"

namespace brownout {

ExitCode report_command(const Arguments& arguments) {
  NamedResults parts;
  for (const std::filesystem::path path : arguments.paths) {
    const auto file = (is_directory(path) ? path / "results.json" : path).string();
    parts.emplace_back(file, load_results(file));
    find_moved_findings(parts.back().second, std::filesystem::path(file).parent_path());
  }
  std::vector<std::string> inputs;
  for (const auto& [file, results] : parts) inputs.push_back(file);
  Suite suite{merge(std::move(parts))};
  apply_gate(suite.results, prepare_gate(arguments, inputs));
  link_findings(suite.results, arguments.out);
  Console console;
  if (suite.results.is_audit() && !arguments.verbose) console.be_brief();
  console.fit(suite.results.scenarios);
  for (const auto& scenario : suite.results.scenarios) console.judged(scenario);
  return publish_results(std::move(suite), arguments, console);
}

}  // namespace brownout
