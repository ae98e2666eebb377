#include "harness/checks/evidence/resumed.hpp"

#include <algorithm>

namespace brownout {

std::optional<std::uint64_t> skipped_byte(const CallWork& work, const Operation& operation) {
  constexpr int partial_content = 206;
  const Exchange& cut = *operation.request;
  if (operation.met_only_refusals() || cut.symptom != Symptom::cut_body ||
      operation.last().status != partial_content)
    return std::nullopt;
  // Parts may be fetched side by side, and then each can look like the retry of another.
  std::vector<BodySpan> spans;
  for (const Chain* chain : work.run.chains_in_call[work.number]) {
    for (const Exchange* attempt : chain->attempts) {
      if (attempt->upstream == cut.upstream && attempt->path == cut.path)
        spans.push_back(attempt->detail.span);
    }
  }
  std::ranges::sort(spans, {}, &BodySpan::first);
  std::uint64_t reached = cut.detail.span.sent_until;
  for (const BodySpan& span : spans) {
    if (span.first <= reached) reached = std::max(reached, span.sent_until);
  }
  return reached < cut.detail.span.end ? std::optional(reached) : std::nullopt;
}

}  // namespace brownout
