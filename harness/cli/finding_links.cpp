#include "harness/cli/finding_links.hpp"

#include <system_error>

namespace brownout {

void find_moved_findings(Results& results, const std::filesystem::path& folder) {
  if (!results.exploration) return;
  for (Finding& finding : results.exploration->findings) {
    const auto beside = folder / "found" / std::filesystem::path(finding.file).filename();
    std::error_code ignored;
    if (is_regular_file(beside, ignored) && !equivalent(beside, finding.file, ignored))
      finding.file = beside.string();
  }
}

void link_findings(Results& results, const std::filesystem::path& out) {
  namespace fs = std::filesystem;
  if (!results.exploration) return;
  for (Finding& finding : results.exploration->findings) {
    std::error_code ignored;
    finding.link =
        fs::is_regular_file(finding.file, ignored) ? fs::relative(finding.file, out, ignored).string() : "";
  }
}

}  // namespace brownout
