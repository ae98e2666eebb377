#include "reports/html/problems_view.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/base/text.hpp"
#include "reports/html/scenario_view.hpp"
#include "reports/overview.hpp"
#include "reports/problems.hpp"
#include "reports/wording.hpp"

namespace brownout::html {
namespace {

View source_view(const SourceLocation& location, const Problem& problem) {
  constexpr std::size_t most_lines = 20;
  View view{{"other_places", escape_controls(other_lines_of(problem))}};
  for (std::int64_t number = location.first_line;
       const std::string& text : first_of(location.source, most_lines)) {
    view.add("lines",
             {{"number", number}, {"text", clip(text, 300)}, {"is_the_line", number == location.line}});
    ++number;
  }
  return view;
}

/// The first is the one that its message tells of. The others are folded, since an audit has dozens.
void add_scenario_links(View& view, const Problem& problem, const Results& results, const Anchors& anchors) {
  constexpr std::size_t most_linked = 100;
  const auto link = [&](const ScenarioResult& scenario) {
    return View{{"anchor", anchors.of(&scenario - results.scenarios.data())},
                {"name", escape_controls(scenario_label(scenario.name, scenario.file, anchors.shared()))}};
  };
  const ScenarioResult& example = example_of(problem, results);
  view.add("first", link(example));
  for (const int place : first_of(problem.places, most_linked)) {
    if (&results.scenarios.at(place) != &example) view.add("rest", link(results.scenarios.at(place)));
  }
  const std::size_t count = problem.places.size();
  view.set("folded", count > 1 ? counted(count - 1, "more scenario") : "");
  view.set("unlinked", count > most_linked ? counted(count - most_linked, "more scenario") : "");
}

View problem_view(std::size_t number, const Problem& problem, const Results& results,
                  const Anchors& anchors) {
  const SourceLocation* location = line_of(problem);
  const bool is_grave = problem.severity == Severity::defect;
  View view{{"number", number},
            {"title", escape_controls(clip(problem.title, 200))},
            {"place", location ? escape_controls(place_of(*location)) : ""},
            {"check", problem.check == could_not_run ? "" : escape_controls(clip(problem.check, 60))},
            {"also_fails", escape_controls(clip(fmt::to_string(fmt::join(problem.also_fails, ", ")), 300))},
            {"state", problem.state ? name_of(*problem.state) : ""},
            {"tone", problem.state == FailureState::known || !is_grave ? "odd" : "bad"},
            {"facts", fmt::to_string(fmt::join(facts_about(problem), " · "))},
            {"message", clip(problem.message, 1000)},
            {"starts_with_word", starts_with_word(problem.message)},
            {"fix", clip(problem.fix, 1000)},
            {"reproduce", command_of(example_of(problem, results))}};
  if (location) view.add("source", source_view(*location, problem));
  add_scenario_links(view, problem, results, anchors);
  return view;
}

}  // namespace

View problems_view(const Results& results, const Anchors& anchors) {
  constexpr std::size_t most_listed = 30;
  View view{{"heading", problems_heading(results)}};
  for (std::size_t number = 0; const Problem& problem : first_of(results.problems, most_listed))
    view.add("each", problem_view(++number, problem, results, anchors));
  if (results.problems.size() > most_listed)
    view.set("left_out", counted(results.problems.size() - most_listed, "more problem"));
  return view;
}

}  // namespace brownout::html
