#include <filesystem>

#include "harness/cli/conclusion.hpp"

namespace brownout {

ExitCode report_command(const Arguments& arguments) {
  NamedResults parts;
  for (const std::filesystem::path path : arguments.paths) {
    const auto file = (is_directory(path) ? path / "results.json" : path).string();
    parts.emplace_back(file, load_results(file));
  }
  Suite suite{merge(std::move(parts))};
  apply_gate(suite.results, prepare_gate(arguments));
  Console console;
  console.fit(suite.results.scenarios);
  for (const auto& scenario : suite.results.scenarios) console.judged(scenario);
  return conclude(suite, arguments, console);
}

}  // namespace brownout
