#include "harness/cli/finding_links.hpp"

#include <system_error>

namespace brownout {

void find_moved_findings(Results& results, const std::filesystem::path& folder) {
  if (!results.exploration) return;
  for (Finding& finding : results.exploration->findings) {
    const auto beside = folder / "found" / std::filesystem::path(finding.file).filename();
    std::error_code ignored;
    finding.link = is_regular_file(beside, ignored) ? beside.string() : "";
  }
}

void link_findings(Results& results, const std::filesystem::path& out) {
  namespace fs = std::filesystem;
  if (!results.exploration) return;
  for (Finding& finding : results.exploration->findings) {
    std::error_code ignored;
    const fs::path file = finding.link.empty() ? finding.file : finding.link;
    finding.link = fs::is_regular_file(file, ignored) ? fs::relative(file, out, ignored).string() : "";
  }
}

}  // namespace brownout
