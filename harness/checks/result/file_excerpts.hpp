#pragma once

#include <vector>

#include "core/model/results.hpp"
#include "harness/checks/result/comparison.hpp"

namespace brownout {

/// For a report: the first few files that surely differ, and of text the lines where they begin to.
std::vector<DifferingFile> excerpts_of(const std::vector<Difference>& differences,
                                       const Reference& reference);

}  // namespace brownout
