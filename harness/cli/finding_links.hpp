#pragma once

#include <filesystem>

#include "core/model/results.hpp"

namespace brownout {

/// Points the findings of stored results at the files that lie beside those results, in `folder`.
void find_moved_findings(Results& results, const std::filesystem::path& folder);

/// Sets the way from a report in `out` to each finding's file.
void link_findings(Results& results, const std::filesystem::path& out);

}  // namespace brownout
