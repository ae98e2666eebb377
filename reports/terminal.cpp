#include "reports/terminal.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/base/strings.hpp"
#include "core/base/text.hpp"
#include "reports/overview.hpp"
#include "reports/terminal/problem.hpp"
#include "reports/wording.hpp"

namespace brownout {
namespace {

Colour colour_for(Verdict verdict) {
  if (verdict == Verdict::pass) return Colour::green;
  return verdict == Verdict::inconclusive ? Colour::yellow : Colour::red;
}

void add_policy(Lines& lines, const ObservedPolicy& policy, const Results& results) {
  lines.add(policy_title(policy, results), Colour::bold);
  const auto facts = policy_facts(policy);
  std::size_t width = 0;
  for (const Fact& fact : facts) width = std::max(width, std::string_view(fact.label).size());
  for (const Fact& fact : facts)
    lines.add(fmt::format("  {:<{}}  ", fact.label, width), Colour::dim, fact.value);
  lines.add("");
  if (policy.expect_block.empty()) return;
  lines.add("To hold the client to it, put this in a scenario", Colour::bold);
  for (const std::string_view line : lines_of(policy.expect_block)) lines.add(fmt::format("  {}", line));
  lines.add("");
}

void add_exploration(Lines& lines, const Exploration& exploration) {
  lines.add(coverage_of(exploration));
  lines.add(
      exploration.findings.empty() ? "No findings." : counted(exploration.findings.size(), "finding") + ":",
      Colour::bold);
  for (int number = 0; const Finding& finding : first_of(exploration.findings, most_listed_lines)) {
    lines.add(fmt::format("{:>3}. ", ++number), Colour::red, clip(finding.sentence, longest_line));
    if (const std::string faults = faults_of(finding); !faults.empty())
      lines.add("     Faults: ", Colour::dim, faults);
    lines.add("     Fails:  ", Colour::dim,
              fmt::format("{} (in {})", fmt::join(finding.checks, ", "), counted(finding.runs, "run")));
    if (!finding.file.empty()) lines.add("     File:   ", Colour::dim, finding.file);
  }
  lines.add_rest(exploration.findings.size(), most_listed_lines, "more finding");
  lines.add("");
}

void add_changes(Lines& lines, const Results& results) {
  const std::vector<const Change*> changes = changes_in_order(results);
  const auto shared = shared_names(results);
  lines.add(changes.empty() ? "No change against the baseline." : "Against the baseline", Colour::bold);
  for (const Change* change : first_of(changes, most_listed_lines)) {
    const Colour tint = gates(change->kind)                 ? Colour::red
                        : change->kind == ChangeKind::fixed ? Colour::green
                                                            : Colour::dim;
    lines.add(fmt::format("  {:<11}", name_of(change->kind)), tint,
              fmt::format("{}: {}", scenario_label(change->scenario, change->file, shared),
                          clip(change->text, longest_line)));
  }
  lines.add_rest(changes.size(), most_listed_lines, "more change");
  lines.add("");
}

std::string score_line(const Score& score) {
  std::string line;
  for (std::size_t index = 0; index < dimension_names.size(); ++index) {
    line += fmt::format("{} {}   ", dimension_names.at(index), points(score.dimensions.at(index)));
  }
  return line + "overall " + points(score.overall);
}

std::size_t rows_in(const Lines& lines, const TerminalStyle& style) {
  std::size_t rows = 0;
  for (const auto line : lines_of(lines.text()))
    rows += 1 + columns_of(line) / std::max<std::size_t>(style.columns, 1);
  return rows;
}

/// The first `in_full` of them with their evidence.
void add_problems(Lines& lines, const Results& results, std::size_t in_full) {
  if (results.problems.empty()) return;
  lines.add(problems_heading(results), Colour::bold);
  for (std::size_t number = 0; const Problem& problem : first_of(results.problems, most_listed_lines)) {
    const Length length = number < in_full ? Length::full : Length::brief;
    add_problem(lines, ++number, problem, results, length);
    if (length == Length::full || number == results.problems.size()) lines.add("");
  }
  lines.add_rest(results.problems.size(), most_listed_lines, "more problem");
}

void add_gate(Lines& lines, const Results& results, const std::string& report_path) {
  for (const std::string& warning : gate_warnings(results))
    lines.add_message("Warning: ", Colour::yellow, warning);
  lines.add(score_line(results.score));
  std::string reasons = fmt::format(" {}", fmt::join(gate_reasons(results), "; "));
  if (!reasons.ends_with('.')) reasons += '.';
  lines.add(fmt::format("{}:", gate_heading(results)),
            results.gate.passed && !results.interrupted ? Colour::green : Colour::red,
            report_path.empty() ? reasons : reasons + " Report: " + report_path);
}

std::string failed_checks(const ScenarioResult& scenario) {
  std::string ids;
  for (const CheckResult* check : troubled_checks(scenario)) {
    if (check->status == Status::fail) ids += (ids.empty() ? "  " : ", ") + clip(check->id, 60);
  }
  return clip(ids, 300);
}

}  // namespace

std::string render_scenario(const ScenarioResult& scenario, const TerminalStyle& style, ToldNotes& told) {
  constexpr std::array<std::string_view, 4> labels{"PASS  ", "INCONCLUSIVE  ", "FAIL  ", "ERROR "};
  const std::string_view label = name_in(labels, scenario.verdict);
  constexpr std::size_t indent = labels.front().size();
  // A long label takes its room from the name's padding.
  const std::size_t name_width = std::max(style.name_width + indent, label.size()) - label.size();
  Lines verdict{style.colour, 0};
  verdict.add(
      label, colour_for(scenario.verdict),
      fmt::format("{}  {:>3}  {:>11}  {:>7} in {}{}",
                  padded(escape_controls(clip(scenario.name, 200)), name_width),
                  points(scenario.score.overall),
                  counted(requests_in(scenario), "request") + (requests_in(scenario) == 1 ? " " : ""),
                  rounded_time(time_in(scenario)), rounded_time(scenario.wall), failed_checks(scenario)));
  Lines explanation{style.colour, indent};
  add_doubts(explanation, scenario, told);
  const bool is_only_counted =
      style.is_brief && scenario.verdict == Verdict::pass && explanation.text().empty();
  return is_only_counted ? "" : verdict.text() + explanation.text();
}

std::string render_summary(const Results& results, const std::string& report_path,
                           const TerminalStyle& style) {
  Lines lines{style.colour, 0};
  if (const std::size_t passes = count_of(results, Verdict::pass); style.is_brief && passes > 0)
    lines.add("PASS  ", Colour::green,
              counted(passes, "scenario") + " (--verbose lists them, and shows each problem in full)");
  lines.add("");
  for (const auto& note : coverage_notes(results)) lines.add(note);
  if (results.coverage) lines.add("");
  for (const auto& policy : policy_cards(results)) add_policy(lines, policy, results);
  if (results.exploration) add_exploration(lines, *results.exploration);
  if (results.changes) add_changes(lines, results);
  for (std::size_t in_full = std::min(results.problems.size(), most_listed_lines);; --in_full) {
    Lines whole = lines;
    add_problems(whole, results, in_full);
    add_gate(whole, results, report_path);
    // The worst problem is worth its room on any screen.
    if (!style.is_brief || in_full <= 1 || rows_in(whole, style) <= style.rows) return whole.text();
  }
}

}  // namespace brownout
