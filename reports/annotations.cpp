#include "reports/annotations.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "reports/escaping.hpp"
#include "reports/overview.hpp"
#include "reports/problems.hpp"
#include "reports/terminal.hpp"
#include "reports/wording.hpp"

namespace brownout {
namespace {

/// GitHub shows no more for a step.
constexpr std::size_t most_annotations = 10;

std::string annotation(std::string_view level, std::string_view file, int line, std::string_view title,
                       std::string_view message) {
  if (message.ends_with('\n')) message.remove_suffix(1);
  const std::string place =
      file.empty() ? "" : fmt::format("file={},line={},", escape_workflow_property(file), line);
  return fmt::format("::{} {}title={}::{}\n", level, place, escape_workflow_property(clip(title, 200)),
                     escape_workflow_message(clip_lines(message, 4000)));
}

std::string_view level_of(std::optional<FailureState> state, const Results& results) {
  return results.gate.passed || state == FailureState::known ? "warning" : "error";
}

/// A problem is told at its line. Without one, its scenarios are told at their files, unless they have none.
std::vector<std::string> annotations_of(const Results& results, const WorkspacePath& in_workspace) {
  std::vector<std::string> all;
  std::set<std::size_t> untold;
  for (const Problem& problem : results.problems) {
    const SourceLocation* location = line_of(problem);
    const std::string file = location ? in_workspace(location->file) : "";
    if (file.empty() && !results.is_audit()) {
      untold.insert(problem.places.begin(), problem.places.end());
    } else {
      all.push_back(annotation(level_of(problem.state, results), file, location ? location->line : 0,
                               problem.title, account_of(problem, results)));
    }
  }
  for (const std::size_t index : worst_first(results)) {
    const ScenarioResult& scenario = results.scenarios[index];
    if (!untold.contains(index) && scenario.verdict != Verdict::inconclusive) continue;
    all.push_back(annotation(level_of(scenario_state(scenario), results), in_workspace(scenario.file), 1,
                             scenario.name, render_explanation(scenario)));
  }
  // The few that are shown must hold those that fail the gate.
  std::ranges::stable_partition(all, [](const std::string& one) { return one.starts_with("::error"); });
  return all;
}

}  // namespace

std::string render_annotations(const Results& results, const WorkspacePath& in_workspace) {
  const auto all = annotations_of(results, in_workspace);
  const bool warns = !results.gate.warnings.empty() || (results.gate.passed && results.gate.partial);
  const bool has_gate_line = !results.gate.passed || warns;
  const std::size_t room = most_annotations - (has_gate_line ? 1 : 0);
  const std::size_t shown = all.size() > room ? most_annotations - 1 : all.size();

  std::string text;
  if (has_gate_line || shown < all.size()) {
    std::vector<std::string> lines = gate_reasons(results);
    if (shown < all.size())
      lines.push_back(
          fmt::format("{} more did not pass; see the report.", fmt::group_digits(all.size() - shown)));
    for (const auto& warning : gate_warnings(results)) lines.push_back("Warning: " + warning);
    text = annotation(results.gate.passed ? "warning" : "error", "", 0, gate_heading(results),
                      fmt::to_string(fmt::join(lines, "\n")));
  }
  for (const std::string& one : first_of(all, shown)) text += one;
  return text;
}

}  // namespace brownout
