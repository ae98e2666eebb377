#pragma once

#include <filesystem>

#include "core/model/results.hpp"

namespace brownout {

/// Links the findings of stored results to the files that lie beside those results, in `folder`.
void find_moved_findings(Results& results, const std::filesystem::path& folder);

/// Makes each link lead from a report in `out`, and not from the current folder.
void link_findings(Results& results, const std::filesystem::path& out);

}  // namespace brownout
