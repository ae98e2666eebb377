#pragma once

#include <cstddef>
#include <string>

#include "core/model/results.hpp"

namespace brownout {

/// GitHub drops a step summary of more than 1 MiB without a word. This leaves room for a job's own lines.
inline constexpr std::size_t most_markdown_bytes = 900'000;

/// summary.md, no longer than `most_markdown_bytes`. It says what it leaves out.
std::string render_markdown(const Results& results);

}  // namespace brownout
