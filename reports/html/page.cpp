#include "reports/html/page.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/base/text.hpp"
#include "reports/html/anchors.hpp"
#include "reports/html/exploration_view.hpp"
#include "reports/html/plots.hpp"
#include "reports/html/problems_view.hpp"
#include "reports/html/scenario_view.hpp"
#include "reports/overview.hpp"
#include "reports/wording.hpp"

namespace brownout::html {
namespace {

constexpr std::size_t most_changes_listed = 200;
constexpr std::size_t most_changes_unfolded = 8;
constexpr std::size_t most_scenarios_unfolded = 3;

/// Scenarios are written worst first, each at the first of these tiers that the page still has room for.
struct Tier {
  std::size_t until_bytes;
  Detail detail;
  std::string_view loss;
};

std::array<Tier, 3> tiers_for(std::size_t scenarios) {
  const bool many = scenarios > 100;
  const Detail whole{true, many ? 1U : 3U,
                     std::clamp<std::size_t>(8000 / std::max<std::size_t>(scenarios, 1), 16, 150),
                     many ? 1000U : 4000U};
  return {{{5'000'000, whole, ""},
           {7'500'000, {.checks = true}, "the timelines of"},
           {10'000'000, {}, "the details of"}}};
}

/// With many failures, a list of their headlines tells more at a glance than the first few in full.
std::size_t scenarios_to_unfold(const Results& results) {
  const std::size_t troubled = results.scenarios.size() - count_of(results, Verdict::pass);
  return troubled > most_scenarios_unfolded || results.scenarios.size() == 1 ? 1 : troubled;
}

void add_scenarios(View& page, const Results& results, const Anchors& anchors) {
  const std::array<Tier, 3> tiers = tiers_for(results.scenarios.size());
  std::array<std::size_t, 3> written{};
  std::size_t dropped = 0;
  std::size_t first_tier = 0;
  const std::size_t unfolded = scenarios_to_unfold(results);
  Markup list;
  for (std::size_t rank = 0; const std::size_t index : worst_first(results)) {
    const ScenarioResult& scenario = results.scenarios[index];
    const bool open = rank++ < unfolded;
    std::size_t tier = first_tier;
    for (; tier < tiers.size(); ++tier) {
      View view = scenario_view(scenario, anchors.of(index), tiers.at(tier).detail);
      if (anchors.shared().contains(scenario.name))
        view.set("own_file", escape_controls(clip(scenario.file, 300)));
      view.set("open", open);
      const Markup markup = render("scenario.html", view);
      if (list.text().size() + markup.text().size() <= tiers.at(tier).until_bytes) {
        list.append(markup);
        break;
      }
      // One huge scenario should not cost the others their detail, but a tier that is nearly full is closed.
      if (list.text().size() > tiers.at(tier).until_bytes / 10 * 9) first_tier = tier + 1;
    }
    ++(tier < tiers.size() ? written.at(tier) : dropped);
  }
  page.set("scenarios", list);

  std::vector<std::string> losses;
  for (std::size_t tier = 1; tier < tiers.size(); ++tier) {
    if (written.at(tier) > 0)
      losses.push_back(fmt::format("{} {}", tiers.at(tier).loss, counted(written.at(tier), "scenario")));
  }
  if (dropped > 0) losses.push_back(counted(dropped, "whole scenario"));
  page.set("left_out", fmt::to_string(fmt::join(losses, " and ")));
}

View score_view(std::string_view name, std::optional<int> score) {
  View view{{"name", name}, {"judged", score.has_value()}, {"points", points(score)}};
  view.set("tone", score == 100 ? "good" : score >= 50 ? "odd" : "bad");
  return view;
}

void add_filters(View& page, const Results& results) {
  for (const Verdict verdict : {Verdict::error, Verdict::fail, Verdict::inconclusive, Verdict::pass}) {
    if (const std::size_t count = count_of(results, verdict); count > 0)
      page.add("filters", {{"filter", name_of(verdict)}, {"count", count}});
  }
  for (const std::string_view state : {"new", "known", "fixed"}) {
    const auto has_it = [&](const ScenarioResult& scenario) {
      return std::ranges::count(states_in(scenario), state) > 0;
    };
    if (const auto count = std::ranges::count_if(results.scenarios, has_it); count > 0)
      page.add("filters", {{"filter", state}, {"count", count}});
  }
}

View changes_view(const Results& results, const Anchors& anchors) {
  const std::vector<const Change*> changes = changes_in_order(results);
  View view{{"any", !changes.empty()}};
  for (std::size_t rank = 0; const Change* change : first_of(changes, most_changes_listed)) {
    view.add(rank++ < most_changes_unfolded ? "first" : "rest",
             {{"kind", name_of(change->kind)},
              {"tone", gates(change->kind)                 ? "fail"
                       : change->kind == ChangeKind::fixed ? "pass"
                                                           : "skip"},
              {"scenario", escape_controls(scenario_label(change->scenario, change->file, anchors.shared()))},
              {"anchor", anchors.of(*change)},
              {"text", clip(change->text, 500)}});
  }
  if (changes.size() > most_changes_unfolded)
    view.set("folded", counted(changes.size() - most_changes_unfolded, "more change"));
  if (changes.size() > most_changes_listed)
    view.set("left_out", counted(changes.size() - most_changes_listed, "more change"));
  return view;
}

View policy_view(const ObservedPolicy& policy, const Results& results) {
  View view{{"title", policy_title(policy, results)}, {"expect_block", clip(policy.expect_block, 4000)}};
  for (const Fact& fact : policy_facts(policy))
    view.add("facts", {{"label", fact.label}, {"value", fact.value}});
  if (!policy.gaps.empty()) view.add("gap_plot", policy_plot(policy));
  return view;
}

void add_warnings(View& page, const Results& results) {
  constexpr std::size_t most_unfolded = 2;
  const std::size_t count = results.gate.warnings.size();
  for (const std::string& warning : gate_warnings(results))
    page.add(count > most_unfolded ? "folded_warnings" : "warnings", {{"text", warning}});
  if (count > most_unfolded) page.set("warning_count", counted(count, "warning"));
}

View page_view(const Results& results) {
  View page{
      {"heading", gate_heading(results)},
      {"tone", !results.gate.passed || results.interrupted              ? "fail"
               : results.gate.partial || !results.gate.warnings.empty() ? "inconclusive"
                                                                        : "pass"},
      {"tally", tally_of(results)},
      {"total", results.scenarios.size()},
      {"filterable", results.scenarios.size() > 1},
      {"program", escape_controls(clip(results.program, 300))},
      {"date", escape_controls(clip(results.date, 20))},
      {"seed", results.seed},
      {"wall", rounded_time(results.wall)},
      {"shard", results.shard ? fmt::format("{} of {}", results.shard->index, results.shard->count) : ""}};
  for (const std::string& reason : gate_reasons(results)) page.add("reasons", {{"text", reason}});
  for (std::size_t index = 0; index < dimension_names.size(); ++index) {
    page.add("scores", score_view(dimension_names.at(index), results.score.dimensions.at(index)));
  }
  page.add("scores", score_view("overall", results.score.overall));
  add_filters(page, results);
  add_warnings(page, results);
  const Anchors anchors(results);
  if (!results.problems.empty()) page.add("problems", problems_view(results, anchors));
  if (results.changes) page.add("changes", changes_view(results, anchors));
  for (const auto& policy : policy_cards(results)) page.add("policy", policy_view(policy, results));
  for (const auto& note : coverage_notes(results)) page.add("coverage_notes", View{{"text", note}});
  if (results.exploration) page.add("exploration", exploration_view(*results.exploration, anchors));
  add_scenarios(page, results, anchors);
  return page;
}

}  // namespace
}  // namespace brownout::html

namespace brownout {

std::string render_html(const Results& results) {
  return html::render("page.html", html::page_view(results)).text();
}

}  // namespace brownout
