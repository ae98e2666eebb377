#include "harness/gate/merge_explorations.hpp"

#include <algorithm>
#include <limits>

namespace brownout {
namespace {

/// The counts come from files.
int bounded_sum(int first, int second) {
  return first + std::min(second, std::numeric_limits<int>::max() - first);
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
  finding.runs = known->runs = bounded_sum(known->runs, finding.runs);
  if (finding.faults.size() < known->faults.size()) {
    finding.scenario = known->scenario;
    merged.scenarios[finding.scenario] = std::move(shown);
    *known = std::move(finding);
  }
  return static_cast<int>(known - findings.begin()) + 1;
}

/// `numbers` has the number in the whole of each of the part's findings.
void add_search(Exploration& whole, const Exploration& part, const std::vector<int>& numbers) {
  for (const auto figure : {&Exploration::runs, &Exploration::pruned, &Exploration::left,
                            &Exploration::unconfirmed, &Exploration::inconclusive, &Exploration::missed})
    whole.*figure = bounded_sum(whole.*figure, part.*figure);
  std::ranges::copy(part.unconfirmed_seen, std::back_inserter(whole.unconfirmed_seen));
  if (whole.stopped_by.empty() || part.stopped_by_default) whole.stopped_by = part.stopped_by;
  whole.stopped_by_default = whole.stopped_by_default || part.stopped_by_default;
  for (const GridCell& cell : part.grid) {
    const int row = index_in(whole.requests, part.requests[cell.row]);
    const int column = index_in(whole.faults, part.faults[cell.column]);
    auto own = std::ranges::find_if(
        whole.grid, [&](const GridCell& other) { return other.row == row && other.column == column; });
    if (own == whole.grid.end()) own = whole.grid.insert(own, {row, column});
    own->runs = bounded_sum(own->runs, cell.runs);
    own->failed = bounded_sum(own->failed, cell.failed);
    if (own->finding == 0 && cell.failed > 0) own->faults = cell.faults;
    if (own->finding == 0) own->finding = numbers[cell.finding];
  }
}

}  // namespace

void add_explored_shard(Results& merged, Results shard) {
  const Exploration& part = *shard.exploration;
  if (!merged.exploration) {
    merged.exploration.emplace().depth = part.depth;
    // The run with no fault.
    if (!shard.scenarios.empty()) merged.scenarios.push_back(shard.scenarios.front());
  }
  std::vector<int> numbers{0};
  for (const Finding& finding : part.findings)
    numbers.push_back(add_finding(merged, finding, shard.scenarios[finding.scenario]));
  add_search(*merged.exploration, part, numbers);
}

void append_results(Results& merged, Results part) {
  const int first = static_cast<int>(merged.scenarios.size());
  std::ranges::move(part.scenarios, std::back_inserter(merged.scenarios));
  if (!part.exploration) return;
  // Findings point at scenarios by their place.
  for (Finding& finding : part.exploration->findings) finding.scenario += first;
  if (!merged.exploration) {
    merged.exploration = std::move(part.exploration);
    return;
  }
  auto& findings = merged.exploration->findings;
  std::vector<int> numbers{0};
  for (const Finding& finding : part.exploration->findings) {
    findings.push_back(finding);
    numbers.push_back(static_cast<int>(findings.size()));
  }
  add_search(*merged.exploration, *part.exploration, numbers);
}

}  // namespace brownout
