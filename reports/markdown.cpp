#include "reports/markdown.hpp"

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

std::string inline_text(std::string_view text) { return escape_markdown(clip(text, 500)); }

/// Unlike a fence, nothing in the text can close it.
std::string preformatted(std::string_view text) {
  return fmt::format("<pre>\n{}</pre>\n\n", escape_markup(clip_lines(text, 12'000)));
}

/// Renders `count` items for as long as they fit in `bytes`, and then says how many did not.
std::string as_many_as_fit(std::size_t count, std::size_t bytes, std::string_view noun, const auto& render) {
  std::string text;
  for (std::size_t index = 0; index < count; ++index) {
    const std::string item = render(index);
    if (text.size() + item.size() > bytes) {
      return fmt::format("{}\n{} left out here; see the report.\n", text, counted(count - index, noun));
    }
    text += item;
  }
  return text;
}

std::string gate_markdown(const Results& results) {
  std::string text =
      fmt::format("## {} brownout: {}\n\n", results.gate.passed && !results.interrupted ? "✅" : "❌",
                  gate_heading(results));
  for (const std::string& reason : gate_reasons(results)) text += fmt::format("- {}\n", inline_text(reason));
  for (const std::string& warning : gate_warnings(results))
    text += fmt::format("- ⚠️ {}\n", inline_text(warning));
  const Score& score = results.score;
  return text +
         fmt::format(
             "\n| recovery | rollback | timing | overall |\n|--:|--:|--:|--:|\n| {} | {} | {} | **{}** |\n\n",
             points(score.dimensions[0]), points(score.dimensions[1]), points(score.dimensions[2]),
             points(score.overall));
}

std::string problems_markdown(const Results& results) {
  const auto item = [&](std::size_t index) {
    const Problem& problem = results.problems[index];
    const auto facts = facts_about(problem);
    return fmt::format("{}. **{}**{}\n    - {}: {}\n{}    - In: {}\n", index + 1,
                       inline_text(heading_of(problem)),
                       facts.empty() ? "" : inline_text(fmt::format(" ({})", fmt::join(facts, "; "))),
                       inline_text(problem.check), inline_text(problem.message),
                       problem.fix.empty() ? "" : fmt::format("    - Fix: {}\n", inline_text(problem.fix)),
                       inline_text(scenarios_of(problem, results)));
  };
  return fmt::format("### {}\n\n{}\n", problems_heading(results),
                     as_many_as_fit(results.problems.size(), 60'000, "more problem", item));
}

std::string changes_markdown(const Results& results) {
  const std::vector<const Change*> changes = changes_in_order(results);
  if (changes.empty()) return "No change against the baseline.\n\n";
  const auto shared = shared_names(results);
  const auto row = [&](std::size_t index) {
    const Change& change = *changes[index];
    return fmt::format("| {0}{1}{0} | {2} | {3} |\n", gates(change.kind) ? "**" : "", name_of(change.kind),
                       inline_text(scenario_label(change.scenario, change.file, shared)),
                       inline_text(change.text));
  };
  return fmt::format("### Against the baseline\n\n| change | scenario | what |\n|---|---|---|\n{}\n",
                     as_many_as_fit(changes.size(), 60'000, "more change", row));
}

std::string policy_markdown(const ObservedPolicy& policy, const Results& results) {
  std::string text =
      fmt::format("### {}\n\n| part | seen |\n|---|---|\n", inline_text(policy_title(policy, results)));
  for (const Fact& fact : policy_facts(policy))
    text += fmt::format("| {} | {} |\n", fact.label, inline_text(fact.value));
  return text + "\n" + (policy.expect_block.empty() ? "" : preformatted(policy.expect_block));
}

std::string exploration_markdown(const Exploration& exploration) {
  const auto item = [&](std::size_t index) {
    const Finding& finding = exploration.findings[index];
    return fmt::format("{}. {} ({})\n", index + 1, inline_text(finding.sentence), inline_text(finding.file));
  };
  return fmt::format("### {}\n\n{}\n\n{}\n", counted(exploration.findings.size(), "finding"),
                     inline_text(coverage_of(exploration)),
                     as_many_as_fit(exploration.findings.size(), 60'000, "more finding", item));
}

std::string failure_markdown(const ScenarioResult& scenario) {
  const auto state = scenario_state(scenario);
  return fmt::format("### {}{}: {}\n\n{}", name_of(scenario.verdict),
                     state ? fmt::format(" ({})", name_of(*state)) : "", inline_text(scenario.name),
                     preformatted(render_explanation(scenario)));
}

std::string pass_markdown(const ScenarioResult& scenario) {
  return fmt::format("| {} | {} | {} | {} |\n", inline_text(scenario.name), points(scenario.score.overall),
                     requests_in(scenario), rounded_time(time_in(scenario)));
}

}  // namespace

std::string render_markdown(const Results& results) {
  // The bounds of the parts, with what escaping can add to those that have none, come to less than the whole.
  std::string text = gate_markdown(results);
  if (!results.problems.empty()) text += problems_markdown(results);
  if (results.changes) text += changes_markdown(results);
  const auto cards = policy_cards(results);
  text += as_many_as_fit(cards.size(), 70'000, "more card",
                         [&](std::size_t index) { return policy_markdown(cards[index], results); });
  for (const auto& note : coverage_notes(results)) text += escape_markdown(note) + "\n\n";
  if (results.exploration) text += exploration_markdown(*results.exploration);

  const std::vector<std::size_t> order = worst_first(results);
  const std::size_t passed = count_of(results, Verdict::pass);
  const std::size_t troubled = order.size() - passed;
  text += as_many_as_fit(troubled, 420'000, "more failure",
                         [&](std::size_t rank) { return failure_markdown(results.scenarios[order[rank]]); });
  if (passed == 0) return text;
  const auto row = [&](std::size_t rank) { return pass_markdown(results.scenarios[order[troubled + rank]]); };
  return text + fmt::format(
                    "\n<details><summary>{} passed</summary>\n\n"
                    "| scenario | score | requests | time |\n|---|--:|--:|--:|\n{}\n</details>\n",
                    counted(passed, "scenario"), as_many_as_fit(passed, 120'000, "more scenario", row));
}

}  // namespace brownout
