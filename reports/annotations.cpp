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

std::string annotation(std::string_view level, std::string_view file, std::string_view title,
                       std::string_view message) {
  if (message.ends_with('\n')) message.remove_suffix(1);
  const std::string place =
      file.empty() ? "" : fmt::format("file={},line=1,", escape_workflow_property(file));
  return fmt::format("::{} {}title={}::{}\n", level, place, escape_workflow_property(clip(title, 200)),
                     escape_workflow_message(clip(message, 4000)));
}

}  // namespace

std::string render_annotations(const Results& results, const WorkspacePath& in_workspace) {
  const std::vector<std::size_t> order = worst_first(results);
  const std::size_t troubled = results.scenarios.size() - count_of(results, Verdict::pass);
  const bool warns = !results.gate.warnings.empty() || (results.gate.passed && results.gate.partial);
  const bool has_gate_line = !results.gate.passed || warns;
  const std::size_t room = most_annotations - (has_gate_line ? 1 : 0);
  const std::size_t shown = troubled > room ? most_annotations - 1 : troubled;

  std::string text;
  if (has_gate_line || shown < troubled) {
    std::vector<std::string> lines = gate_reasons(results);
    if (shown < troubled)
      lines.push_back(counted(troubled - shown, "more scenario") + " did not pass; see the report.");
    for (const auto& warning : gate_warnings(results)) lines.push_back("Warning: " + warning);
    text = annotation(results.gate.passed ? "warning" : "error", "", gate_heading(results),
                      fmt::to_string(fmt::join(lines, "\n")));
  }
  for (const std::size_t index : first_of(order, shown)) {
    const ScenarioResult& scenario = results.scenarios[index];
    const bool let_through = results.gate.passed || scenario_state(scenario) == FailureState::known;
    text += annotation(let_through ? "warning" : "error", in_workspace(scenario.file), scenario.name,
                       render_explanation(scenario));
  }
  return text;
}

}  // namespace brownout
