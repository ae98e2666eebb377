#include "reports/terminal/problem.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/base/text.hpp"
#include "reports/overview.hpp"
#include "reports/problems.hpp"
#include "reports/terminal/explanation.hpp"
#include "reports/wording.hpp"

namespace brownout {
namespace {

void add_source(Lines& lines, const Problem& problem) {
  const SourceLocation* location = line_of(problem);
  if (!location) return;
  const std::size_t width = std::to_string(location->line + std::ssize(location->source)).size();
  for (std::int64_t number = location->first_line;
       std::string text : first_of(location->source, most_listed_lines)) {
    std::ranges::replace(text, '\t', ' ');
    const bool is_the_line = number == location->line;
    lines.add(fmt::format("{} {:>{}} | {}", is_the_line ? '>' : ' ', number++, width, clip(text, 200)),
              is_the_line ? Colour::bold : Colour::dim);
  }
  if (const std::string others = other_lines_of(problem); !others.empty())
    lines.add("Through: ", Colour::bold, others);
}

void add_consequences(Lines& lines, const Sighting& cause) {
  for (const CheckResult& check : cause.scenario.checks) {
    const auto follows = [&](const RouteFailure& failure) {
      return &failure != &cause.failure &&
             &root_cause_of({cause.scenario, check, failure}).failure == &cause.failure;
    };
    if (const auto found = std::ranges::find_if(check.failures, follows); found != check.failures.end())
      lines.add(fmt::format("and so {}: {}", clip(check.id, 60), clip(found->message, 300)), Colour::dim);
  }
}

void add_proof(Lines& lines, const Problem& problem, const Sighting& seen) {
  add_consequences(lines, seen);
  add_source(lines, problem);
  add_evidence(lines, evidence_for(seen.failure, seen.scenario), seen.failure.run, seen.scenario);
  if (seen.check.failure().about_call) add_output(lines, call_to_show(seen.scenario));
}

}  // namespace

void add_problem(Lines& lines, std::size_t number, const Problem& problem, const Results& results,
                 Length length) {
  const auto sightings = sightings_of(problem, results);
  const ScenarioResult& scenario = example_of(problem, results);
  const bool is_known = problem.state == FailureState::known;
  const auto facts = facts_about(problem);
  lines.add(fmt::format("{:>2}. {}", number, heading_of(problem)), is_known ? Colour::yellow : Colour::red,
            facts.empty() ? "" : fmt::format(" ({})", fmt::join(facts, "; ")));
  lines.set_indent(4);
  lines.add_message(sightings.empty() ? "" : clip(problem.check, 60) + ": ", Colour::bold, problem.message);
  if (length == Length::full && !is_known)
    sightings.empty() ? add_output(lines, call_to_show(scenario))
                      : add_proof(lines, problem, sightings.front());
  if (!problem.fix.empty()) lines.add_message("Fix: ", Colour::bold, problem.fix);
  if (length == Length::full) lines.add("In: ", Colour::bold, scenarios_of(problem, results));
  if (!is_known) add_again(lines, scenario);
  lines.set_indent(0);
}

}  // namespace brownout
