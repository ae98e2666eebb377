#include "harness/cli/prepare_gate.hpp"

#include <filesystem>

#include <fmt/format.h>

#include "core/base/bad_input.hpp"
#include "core/base/placeholders.hpp"
#include "harness/gate/load_results.hpp"

namespace brownout {

GateOptions prepare_gate(const Arguments& arguments) {
  GateOptions gate{arguments.thresholds};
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
  std::error_code error;
  std::filesystem::create_directories(arguments.out, error);
  if (error == std::errc::not_a_directory || error == std::errc::file_exists)
    throw BadInput(fmt::format("--out {} is not a folder", arguments.out));
  if (error) throw std::system_error(error, "cannot make the folder " + arguments.out);
  return gate;
}

}  // namespace brownout
