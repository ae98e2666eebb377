#pragma once

#include <string>

#include "harness/draft/draft_files.hpp"

namespace brownout {

/// Writes the scenario, and says what it holds and what was left out. Throws BadInput if it has no route.
void publish_draft(const Draft& draft, const std::string& file, OnInterrupt on_interrupt);

}  // namespace brownout
