#include "reports/annotations.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "reports/escaping.hpp"
#include "reports/overview.hpp"
#include "reports/terminal.hpp"
#include "reports/wording.hpp"

namespace brownout {
namespace {

/// GitHub shows no more for a job.
constexpr std::size_t most_annotations = 50;

std::string annotation(std::string_view level, std::string_view file, std::string_view title,
                       std::string_view message) {
  if (file.starts_with("./")) file.remove_prefix(2);
  if (message.ends_with('\n')) message.remove_suffix(1);
  const std::string place =
      file.empty() ? "" : fmt::format("file={},line=1,", escape_workflow_property(file));
  return fmt::format("::{} {}title={}::{}\n", level, place, escape_workflow_property(clip(title, 200)),
                     escape_workflow_message(clip(message, 4000)));
}

}  // namespace

std::string render_annotations(const Results& results) {
  const std::string_view level = results.gate.passed ? "warning" : "error";
  const std::size_t troubled = results.scenarios.size() - count_of(results, Verdict::pass);
  const std::vector<std::size_t> order = worst_first(results);
  const std::size_t shown = troubled > most_annotations ? most_annotations - 1 : troubled;
  std::string text;
  for (std::size_t rank = 0; rank < shown; ++rank) {
    const ScenarioResult& scenario = results.scenarios[order[rank]];
    text += annotation(level, scenario.file, scenario.name, render_explanation(scenario));
  }
  if (shown < troubled) {
    text += annotation("notice", "", "brownout",
                       counted(troubled - shown, "more scenario") + " did not pass; see the report.");
  }
  if (troubled == 0 && !results.gate.passed) {
    text +=
        annotation(level, "", gate_heading(results), fmt::to_string(fmt::join(gate_reasons(results), "\n")));
  }
  return text;
}

}  // namespace brownout
