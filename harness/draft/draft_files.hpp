#pragma once

#include <filesystem>
#include <vector>

#include "harness/draft/draft.hpp"

namespace brownout {

/// Throws BadInput if the scenario cannot be written there, or would replace something and may not.
void check_draft_place(const std::filesystem::path& file, bool may_replace);

enum class OnInterrupt { replace_nothing, write_all_the_same };

/// Writes the scenario, with its large bodies in a folder beside it, and loads it to be sure that it does.
void write_draft(const Draft& draft, const std::filesystem::path& file, OnInterrupt on_interrupt);

}  // namespace brownout
