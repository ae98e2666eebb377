#include "reports/html/scenario_view.hpp"

#include <algorithm>

#include <fmt/ranges.h>

#include "core/base/text.hpp"
#include "reports/html/plots.hpp"
#include "reports/html/run_view.hpp"
#include "reports/overview.hpp"
#include "reports/wording.hpp"

namespace brownout::html {
namespace {

constexpr std::size_t most_notes_listed = 20;
constexpr std::size_t most_checks_listed = 60;
constexpr std::size_t longest_note = 2000;

/// Runs with evidence first, the worst check's foremost.
std::vector<Excerpt> excerpts_of(const ScenarioResult& scenario, std::string_view anchor,
                                 const Detail& detail) {
  std::vector<Excerpt> excerpts;
  const auto consider = [&](int number) {
    if (excerpts.size() < detail.runs && numbered(scenario.history.runs, number) &&
        std::ranges::count(excerpts, number, &Excerpt::number) == 0) {
      excerpts.push_back(excerpt_of(scenario, number, detail.exchanges, anchor));
    }
  };
  for (const CheckResult* check : problems_in(scenario)) consider(check->run);
  for (int number = 1; number <= static_cast<int>(detail.runs); ++number) consider(number);
  return excerpts;
}

/// As against a name such as `cars.book`, which must not be given a capital.
bool starts_with_word(std::string_view text) {
  return text.find_first_not_of("abcdefghijklmnopqrstuvwxyz") == text.find(' ');
}

View check_view(const CheckResult& check) {
  return {{"id", escape_controls(clip(check.id, 60))}, {"status", name_of(check.status)},
          {"dimension", name_of(check.dimension)},     {"critical", check.critical},
          {"title", clip(check.title, 200)},           {"message", clip(check.message, longest_note)}};
}

View problem_view(const CheckResult& check, const ScenarioResult& scenario,
                  const std::vector<Excerpt>& excerpts) {
  View view = check_view(check);
  view.set("starts_with_word", starts_with_word(check.message));
  view.set("why", clip(check.why, longest_note));
  view.set("fix", clip(check.fix, longest_note));
  const auto found = std::ranges::find(excerpts, check.run, &Excerpt::number);
  const Ends evidence = both_ends(evidence_for(check, scenario));
  view.set("has_evidence", !evidence.kept.empty());
  for (std::size_t index = 0; index < evidence.kept.size(); ++index) {
    View line = exchange_line_view(*evidence.kept[index], found == excerpts.end() ? nullptr : &*found);
    if (evidence.hidden > 0 && index == evidence.kept.size() / 2)
      line.set("skipped", counted(evidence.hidden, "more request"));
    view.add("evidence", std::move(line));
  }
  return view;
}

void add_notes(View& view, std::string_view name, const std::vector<std::string>& notes) {
  for (const std::string& note : first_of(notes, most_notes_listed))
    view.add(name, {{"text", clip(note, longest_note)}});
  if (notes.size() > most_notes_listed)
    view.add(name, {{"text", fmt::format("and {} more", notes.size() - most_notes_listed)}});
}

/// Those that had nothing to judge come last.
void add_all_checks(View& view, const ScenarioResult& scenario) {
  std::array<std::size_t, status_names.size()> counts{};
  for (const CheckResult& check : scenario.checks) ++counts.at(static_cast<std::size_t>(check.status));
  constexpr std::array<std::string_view, 4> words{"passed", "failed", "inconclusive", "had nothing to judge"};
  std::vector<std::string> totals;
  for (std::size_t index = 0; index < counts.size(); ++index) {
    if (counts.at(index) > 0) totals.push_back(fmt::format("{} {}", counts.at(index), words.at(index)));
  }
  view.set("check_totals", fmt::to_string(fmt::join(totals, ", ")));
  for (const CheckResult& check : first_of(scenario.checks, most_checks_listed)) {
    view.add(check.status == Status::skip ? "skipped_checks" : "checks", check_view(check));
  }
  if (scenario.checks.size() > most_checks_listed) {
    view.set("checks_left_out", counted(scenario.checks.size() - most_checks_listed, "more check"));
  }
}

/// One wait with no band says nothing that the timeline does not.
bool has_gaps_to_plot(const ScenarioResult& scenario) {
  return scenario.gaps.size() > 1 || (!scenario.gaps.empty() && scenario.gaps.front().low);
}

void add_runs(View& view, const ScenarioResult& scenario, const std::vector<Excerpt>& excerpts,
              const Detail& detail) {
  const std::size_t runs = scenario.history.runs.size();
  for (const Excerpt& excerpt : excerpts) {
    View run = run_view(scenario, excerpt, detail.text_bytes);
    run.set("one_of_many", runs > 1);
    run.set("open", &excerpt == &excerpts.front() || !excerpt.evidence.empty());
    if (&excerpt == &excerpts.front() && has_gaps_to_plot(scenario))
      run.add("gap_plot", gap_plot(scenario, detail.exchanges));
    view.add("runs", std::move(run));
  }
  if (excerpts.size() < runs)
    view.set("runs_left_out", counted(runs - excerpts.size(), excerpts.empty() ? "run" : "more run"));
}

View body_view(const ScenarioResult& scenario, std::string_view anchor, const Detail& detail) {
  View view{
      {"description", clip(scenario.description, longest_note)},
      {"file", escape_controls(clip(scenario.file, 300))},
      {"clock", escape_controls(clip(scenario.clock, 20))},
      {"clock_note", clip(scenario.clock_note, longest_note)},
      {"allowance",
       scenario.history.allowance > Duration::zero() ? format_duration(scenario.history.allowance) : ""},
      {"wall", rounded_time(scenario.wall)},
      {"reproduce", clip(scenario.reproduce, 8000)}};
  for (const std::string& tag : first_of(scenario.tags, most_notes_listed))
    view.add("tags", {{"text", escape_controls(clip(tag, 60))}});
  add_notes(view, "reasons", scenario.reasons);
  add_notes(view, "warnings", scenario.warnings);
  if (scenario.load) {
    view.set("has_load", true);
    for (const Fact& fact : load_facts(*scenario.load))
      view.add("load", {{"label", fact.label}, {"value", fact.value}});
  }
  const std::vector<Excerpt> excerpts = excerpts_of(scenario, anchor, detail);
  const std::vector<const CheckResult*> problems = problems_in(scenario);
  for (const CheckResult* check : first_of(problems, most_checks_listed))
    view.add("problems", problem_view(*check, scenario, excerpts));
  add_runs(view, scenario, excerpts, detail);
  if (detail.runs > 0) add_all_checks(view, scenario);
  return view;
}

/// What the search box looks through.
std::string search_text(const ScenarioResult& scenario) {
  std::string text = fmt::format("{} {}", scenario.file, fmt::join(scenario.tags, " "));
  for (const CheckResult* check : problems_in(scenario))
    text += fmt::format(" {} {}", check->id, name_of(check->dimension));
  return escape_controls(clip(text, 500));
}

}  // namespace

std::string scenario_anchor(std::size_t index) { return fmt::format("s{}", index + 1); }

View scenario_view(const ScenarioResult& scenario, std::size_t index, const Detail& detail) {
  const std::string anchor = scenario_anchor(index);
  View view{{"anchor", anchor},
            {"name", escape_controls(clip(scenario.name, 200))},
            {"verdict", name_of(scenario.verdict)},
            {"headline", clip(headline_of(scenario), 200)},
            {"warned", scenario.warnings.empty() ? "" : counted(scenario.warnings.size(), "warning")},
            {"score", points(scenario.score.overall)},
            {"requests", counted(requests_in(scenario), "request")},
            {"time", rounded_time(time_in(scenario))},
            {"search", search_text(scenario)}};
  if (detail.checks) view.add("body", body_view(scenario, anchor, detail));
  return view;
}

}  // namespace brownout::html
