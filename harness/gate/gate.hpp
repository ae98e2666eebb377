#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "core/model/results.hpp"
#include "harness/scenario/accepted_list.hpp"

namespace brownout {

struct Threshold {
  std::optional<Dimension> dimension;  ///< nothing for the overall score
  int least = 0;
};

struct GateOptions {
  std::vector<Threshold> thresholds;
  std::optional<Results> baseline;
  std::optional<AcceptedList> accepted;
  std::chrono::year_month_day today{std::chrono::floor<std::chrono::days>(std::chrono::system_clock::now())};
  bool complete = false;  ///< a search that its own budget cut short does not pass

  bool only_defects = false;        ///< failures of policy do not count
  std::optional<int> token_growth;  ///< the most, in percent of the baseline's

  bool knows_failures() const { return baseline || accepted; }
  bool counts(const CheckResult& check) const { return !only_defects || check.severity != Severity::policy; }
};

/// Sets the results' verdict, scores, gate and problems, the state of each failure, and the changes if there
/// is a baseline.
void apply_gate(Results& results, const GateOptions& options);

}  // namespace brownout
