#include "harness/cli/arguments.hpp"
#include "harness/cli/console.hpp"

namespace brownout {

std::span<const std::pair<std::string_view, std::string_view>> schema_files();

ExitCode schema_command(const Arguments&) {
  print(stdout, schema_files().front().second);
  return ExitCode::passed;
}

}  // namespace brownout
