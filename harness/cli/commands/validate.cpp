#include "core/base/strings.hpp"
#include "harness/cli/arguments.hpp"
#include "harness/cli/console.hpp"
#include "harness/scenario/load.hpp"

namespace brownout {

ExitCode validate_command(const Arguments& arguments) {
  print(stdout, counted(load_scenarios(arguments.paths, {}).size(), "scenario") + ", no errors.\n");
  return ExitCode::passed;
}

}  // namespace brownout
