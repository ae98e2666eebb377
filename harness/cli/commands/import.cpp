#include "harness/import/import.hpp"

#include <fmt/format.h>

#include "core/base/bad_input.hpp"
#include "harness/cli/arguments.hpp"
#include "harness/cli/publish_draft.hpp"
#include "harness/draft/draft_files.hpp"
#include "reports/files.hpp"

namespace brownout {

ExitCode import_command(const Arguments& arguments) {
  const std::string& file = arguments.paths.front();
  if (is_same_file(file, arguments.source))
    throw BadInput(fmt::format("the scenario would replace {}, which is its source", file));
  check_draft_place(file, arguments.force);
  publish_draft(import_routes(arguments.source), file, OnInterrupt::replace_nothing);
  return ExitCode::passed;
}

}  // namespace brownout
