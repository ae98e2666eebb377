#include "harness/cli/prepare_gate.hpp"

#include <filesystem>

#include <fmt/format.h>

#include "core/base/bad_input.hpp"
#include "core/base/placeholders.hpp"
#include "core/model/json/migration.hpp"
#include "harness/cli/outputs.hpp"
#include "harness/gate/load_results.hpp"

namespace brownout {

GateOptions prepare_gate(const Arguments& arguments, const std::vector<std::string>& results_read) {
  GateOptions gate{.thresholds = arguments.thresholds,
                   .complete = arguments.complete,
                   .only_defects = arguments.only_defects,
                   .token_growth = arguments.token_growth};
  if (arguments.token_growth && arguments.baseline.empty())
    throw BadInput("--max-token-growth compares with a baseline. Name one with --baseline FILE");
  if (!arguments.save_baseline.empty() && arguments.selection.shard) {
    throw BadInput(
        "one shard is not a baseline. Merge them all first: brownout report RESULTS... --save-baseline FILE");
  }
  try {
    if (!arguments.baseline.empty()) gate.baseline = load_results(arguments.baseline);
  } catch (const BadInput& error) {
    throw BadInput(
        fmt::format("the baseline is of no use: {}\nTo record it again, run the same command with "
                    "--save-baseline {} in place of --baseline.",
                    error.what(), escape(arguments.baseline, Escaping::shell)));
  }
  if (gate.baseline) list_unstored_failures(*gate.baseline);
  if (!arguments.accepted.empty()) gate.accepted = load_accepted(arguments.accepted);
  check_outputs(arguments, results_read);
  // Its reasons would be lost if it could not be read.
  if (std::filesystem::exists(arguments.save_accepted)) load_accepted(arguments.save_accepted);
  return gate;
}

}  // namespace brownout
