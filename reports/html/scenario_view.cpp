#include "reports/html/scenario_view.hpp"

#include <algorithm>
#include <set>

#include <fmt/ranges.h>

#include "core/base/text.hpp"
#include "reports/html/plots.hpp"
#include "reports/html/run_view.hpp"
#include "reports/overview.hpp"
#include "reports/problems.hpp"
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
  for (const CheckResult* check : troubled_checks(scenario)) consider(check->run);
  for (const CheckResult& check : scenario.checks) std::ranges::for_each(check.failed_runs, consider);
  for (int number = 1; number <= static_cast<int>(detail.runs); ++number) consider(number);
  return excerpts;
}

std::string_view state_name(const CheckResult& check) {
  const auto state = state_of(check);
  return state ? name_of(*state) : check.fixed ? "fixed" : "";
}

View check_view(const CheckResult& check) {
  return {{"id", escape_controls(clip(check.id, 60))},
          {"status", name_of(check.status)},
          {"dimension", name_of(check.dimension)},
          {"critical", check.critical},
          {"state", state_name(check)},
          {"title", clip(check.title, 200)},
          {"message", clip(check.message, longest_note)}};
}

std::string route_text(const RouteFailure& failure, const CheckResult& check) {
  std::string text = failure.message == check.message ? "" : clip(failure.message, 500) + ". ";
  if (failure.accepted) text += "Accepted: " + clip(*failure.accepted, 500);
  if (failure.came_back)
    text += *failure.came_back ? "It came back when run again." : "It did not come back when run again.";
  return text;
}

View file_view(const DifferingFile& file) {
  View view{{"what", clip(file.what, 500)}, {"has_lines", file.first_line > 0}};
  const auto alike = std::ranges::mismatch(file.usual, file.found).in1 - file.usual.begin();
  for (const bool is_usual : {true, false}) {
    View side{{"heading", is_usual ? "With no fault" : "In this run"}, {"tone", is_usual ? "good" : "bad"}};
    const auto& other = is_usual ? file.found : file.usual;
    for (std::int64_t number = file.first_line;
         const auto& text : first_of(is_usual ? file.usual : file.found, most_notes_listed)) {
      const bool differs = number - file.first_line == alike || std::ranges::count(other, text) == 0;
      side.add("lines", {{"number", number++}, {"text", clip(text, 300)}, {"is_the_line", differs}});
    }
    view.add("sides", std::move(side));
  }
  return view;
}

View troubled_check_view(const CheckResult& check, const ScenarioResult& scenario,
                         const std::vector<Excerpt>& excerpts) {
  View view = check_view(check);
  view.set("starts_with_word", starts_with_word(check.message));
  view.set("why", clip(check.why, longest_note));
  for (const RouteFailure& failure : first_of(check.failures, most_notes_listed)) {
    // With one route and no gate that knows failures, the message has said it all.
    if (check.failures.size() == 1 && !failure.accepted && !failure.came_back) continue;
    view.add("routes", {{"route", escape_controls(clip(failure.route, 100))},
                        {"state", failure.state ? name_of(*failure.state) : ""},
                        {"text", route_text(failure, check)}});
  }
  view.set("has_routes", view.items("routes") != nullptr);
  const auto cause = check.failures.empty() ? std::nullopt : check.failures.front().follows;
  view.set("follows", cause ? escape_controls(clip(cause->check, 60)) : "");
  view.set("fix", cause ? "" : clip(check.fix, longest_note));
  view.set("has_files", !check.files.empty());
  for (const DifferingFile& file : first_of(check.files, most_notes_listed))
    view.add("files", file_view(file));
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
    const auto failed_here = [&](const CheckResult& check) {
      return std::ranges::count(check.failed_runs, excerpt.number) > 0;
    };
    run.set("failed", runs > 1 && std::ranges::any_of(scenario.checks, failed_here));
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
      {"reproduce", command_of(scenario)}};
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
  const std::vector<const CheckResult*> problems = troubled_checks(scenario);
  for (const CheckResult* check : first_of(problems, most_checks_listed))
    view.add("problems", troubled_check_view(*check, scenario, excerpts));
  add_runs(view, scenario, excerpts, detail);
  if (detail.runs > 0) add_all_checks(view, scenario);
  return view;
}

/// What the search box looks through besides the text of the page, which a large suite cuts short.
std::string search_text(const ScenarioResult& scenario) {
  std::string text = fmt::format("{} {}", scenario.file, fmt::join(scenario.tags, " "));
  for (const CheckResult* check : troubled_checks(scenario))
    text += fmt::format(" {} {}", check->id, name_of(check->dimension));
  return escape_controls(clip(text, 500));
}

}  // namespace

bool starts_with_word(std::string_view text) {
  return text.find_first_not_of("abcdefghijklmnopqrstuvwxyz") == text.find(' ');
}

std::vector<std::string_view> states_in(const ScenarioResult& scenario) {
  std::set<std::string_view> found;
  for (const CheckResult& check : scenario.checks) {
    found.insert(state_name(check));
    for (const RouteFailure& failure : check.failures)
      found.insert(failure.state ? name_of(*failure.state) : "");
  }
  std::vector<std::string_view> states{"new", "known", "fixed"};
  std::erase_if(states, [&](std::string_view state) { return !found.contains(state); });
  return states;
}

View scenario_view(const ScenarioResult& scenario, const std::string& anchor, const Detail& detail) {
  View view{{"anchor", anchor},
            {"name", escape_controls(clip(scenario.name, 200))},
            {"verdict", name_of(scenario.verdict)},
            {"headline", clip(headline_of(scenario), 200)},
            {"warned", scenario.warnings.empty() ? "" : counted(scenario.warnings.size(), "warning")},
            {"score", points(scenario.score.overall)},
            {"requests", counted(requests_in(scenario), "request")},
            {"time", rounded_time(time_in(scenario))},
            {"search", search_text(scenario)}};
  const auto states = states_in(scenario);
  view.set("states", fmt::to_string(fmt::join(states, " ")));
  for (const auto state : states) view.add("marks", {{"state", state}});
  if (detail.checks) view.add("body", body_view(scenario, anchor, detail));
  return view;
}

}  // namespace brownout::html
