#pragma once

#include <string>
#include <vector>

#include "harness/cli/arguments.hpp"
#include "harness/cli/console.hpp"

// What the subcommands that end in a verdict share, from before the first run to the exit code.
namespace brownout {

/// Throws BadInput.
Results load_results(const std::string& file);

/// Reads the baseline and makes the report's folder, so that trouble with either shows before anything runs.
GateOptions prepare_gate(const Arguments& arguments);

/// The command line that shows one scenario again: these words, with the seed, the clock and the command.
std::string command_again(std::vector<std::string> words, const Arguments& arguments, std::uint64_t seed);

/// Runs what the command line selects, and notes in the results what it left out.
Suite run_selected(std::vector<Scenario> scenarios, const Arguments& arguments, const RunOptions& options,
                   Console& console);

/// Writes the reports and the baseline of results that are gated, and tells the outcome.
ExitCode conclude(const Suite& suite, const Arguments& arguments, Console& console);

}  // namespace brownout
