#pragma once

#include "core/model/results.hpp"
#include "reports/terminal/lines.hpp"

namespace brownout {

/// `brief` has the title and the line, what was seen, the fix, and how to see it again. `full` adds the
/// source, the evidence, and the scenarios.
enum class Length { brief, full };

void add_problem(Lines& lines, std::size_t number, const Problem& problem, const Results& results,
                 Length length);

}  // namespace brownout
