#pragma once

#include <cstddef>
#include <string>

#include "core/model/results.hpp"

namespace brownout {

inline constexpr std::size_t most_html_bytes = 16'000'000;

/// index.html: one file that needs no network and no script, no longer than `most_html_bytes`. It says what
/// it leaves out.
std::string render_html(const Results& results);

}  // namespace brownout
