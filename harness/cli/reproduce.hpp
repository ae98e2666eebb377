#pragma once

#include <string>
#include <vector>

#include "harness/cli/arguments.hpp"

namespace brownout {

/// The command line that shows one scenario again: these words, with the seed, the clock and the command.
std::string reproduce_command(std::vector<std::string> words, const Arguments& arguments, std::uint64_t seed);

/// For --again-in.
void enter_folder_of_earlier_run(const std::string& folder);

/// Equal for shards that test the same command in the same way.
std::string command_digest(const Arguments& arguments);

}  // namespace brownout
