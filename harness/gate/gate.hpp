#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/model/results.hpp"

namespace brownout {

struct Threshold {
  std::optional<Dimension> dimension;  ///< nothing for the overall score
  int least = 0;
};

struct GateOptions {
  std::vector<Threshold> thresholds;
  std::optional<Results> baseline;
};

/// Sets the results' gate, and their changes if there is a baseline.
void apply_gate(Results& results, const GateOptions& options);

std::vector<Change> changes_since(const Results& baseline, const Results& results);

/// Why these results cannot be a baseline; empty if they can.
std::string baseline_obstacle(const Results& results);

}  // namespace brownout
