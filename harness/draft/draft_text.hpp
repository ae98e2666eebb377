#pragma once

#include <string>
#include <utility>
#include <vector>

#include "harness/draft/draft.hpp"

namespace brownout {

struct DraftFiles {
  std::string scenario;
  /// Large bodies, and the routes that one scenario file could not hold: by their names within `folder`.
  Pairs others;
};

/// `folder` is where the other files go, from the scenario's own folder.
DraftFiles render_draft(const Draft& draft, const std::string& folder);

/// The first line of every scenario that is rendered so.
inline constexpr std::string_view draft_signature = "# Written by brownout. Edit it as you like.";

}  // namespace brownout
