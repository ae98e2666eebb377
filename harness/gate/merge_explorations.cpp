#include "harness/gate/merge_explorations.hpp"

#include <algorithm>

#include "core/base/bad_input.hpp"

namespace brownout {
namespace {

auto& element(auto& list, int index) {
  if (index >= std::ssize(list))
    throw BadInput("a shard is damaged: its exploration points at something that it does not hold");
  return list[index];
}

int index_in(std::vector<std::string>& names, const std::string& name) {
  if (std::ranges::count(names, name) == 0) names.push_back(name);
  return static_cast<int>(std::ranges::find(names, name) - names.begin());
}

/// Gives its number in the whole. Of two that fail alike, the one with fewer faults is kept.
int add_finding(Results& merged, Finding finding, ScenarioResult& shown) {
  auto& findings = merged.exploration->findings;
  auto known = std::ranges::find(findings, finding.failure, &Finding::failure);
  if (known == findings.end()) {
    finding.scenario = static_cast<int>(merged.scenarios.size());
    merged.scenarios.push_back(std::move(shown));
    findings.push_back(std::move(finding));
    return static_cast<int>(findings.size());
  }
  finding.runs = known->runs += finding.runs;
  if (finding.faults.size() < known->faults.size()) {
    finding.scenario = known->scenario;
    merged.scenarios[finding.scenario] = std::move(shown);
    *known = std::move(finding);
  }
  return static_cast<int>(known - findings.begin()) + 1;
}

}  // namespace

void add_explored_shard(Results& merged, Results shard) {
  const Exploration& part = *shard.exploration;
  if (!merged.exploration) {
    merged.exploration.emplace().depth = part.depth;
    // The run with no fault.
    merged.scenarios.push_back(std::move(element(shard.scenarios, 0)));
  }
  Exploration& whole = *merged.exploration;
  for (const auto figure : {&Exploration::runs, &Exploration::pruned, &Exploration::left,
                            &Exploration::unconfirmed, &Exploration::inconclusive})
    whole.*figure += part.*figure;
  if (whole.stopped_by.empty()) whole.stopped_by = part.stopped_by;
  std::vector<int> numbers{0};
  for (const Finding& finding : part.findings)
    numbers.push_back(add_finding(merged, finding, element(shard.scenarios, finding.scenario)));
  for (const GridCell& cell : part.grid) {
    const int row = index_in(whole.requests, element(part.requests, cell.row));
    const int column = index_in(whole.faults, element(part.faults, cell.column));
    auto own = std::ranges::find_if(
        whole.grid, [&](const GridCell& other) { return other.row == row && other.column == column; });
    if (own == whole.grid.end()) own = whole.grid.insert(own, {row, column});
    own->runs += cell.runs;
    own->failed += cell.failed;
    if (own->finding == 0) own->finding = element(numbers, cell.finding);
  }
}

}  // namespace brownout
