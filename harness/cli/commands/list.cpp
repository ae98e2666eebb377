#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/base/text.hpp"
#include "harness/cli/arguments.hpp"
#include "harness/cli/console.hpp"
#include "harness/scenario/load.hpp"

namespace brownout {

ExitCode list_command(const Arguments& arguments) {
  const auto scenarios = select(load_scenarios(arguments.paths, {}), arguments.selection).scenarios;
  Console console;
  console.fit(scenarios);
  for (const auto& scenario : scenarios) {
    const auto width = console.style().name_width;
    const std::string padding(width - std::min(width, columns_of(escape_controls(scenario.name))), ' ');
    const auto tags = scenario.tags.empty() ? "" : fmt::format("  [{}]", fmt::join(scenario.tags, ", "));
    console.say(escape_terminal(fmt::format("{}{}  {}{}", scenario.name, padding, scenario.file, tags)) +
                "\n");
  }
  return ExitCode::passed;
}

}  // namespace brownout
