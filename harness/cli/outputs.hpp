#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "harness/cli/arguments.hpp"

namespace brownout {

// These are asked before anything runs. They throw BadInput, or std::system_error for a full disk.

/// Each file that the command will write must be writable, and may replace only an earlier one of its own
/// kind that is neither read by this command nor written by it twice. `results_read` are the inputs of
/// `report`.
void check_outputs(const Arguments& arguments, const std::vector<std::string>& results_read);

void check_authority_file(const std::filesystem::path& file);

/// If it is there.
void require_writable_folder(const std::filesystem::path& folder);

}  // namespace brownout
