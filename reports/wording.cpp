#include "reports/wording.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/base/text.hpp"
#include "reports/overview.hpp"
#include "reports/problems.hpp"

namespace brownout {
namespace {

std::string listed(const std::vector<std::string>& names, std::size_t most = 12) {
  const auto text = clip(fmt::to_string(fmt::join(first_of(names, most), ", ")), 600);
  return names.size() > most ? fmt::format("{} and {} more", text, names.size() - most) : text;
}

std::vector<std::string> first_ten(const std::vector<std::string>& texts, std::string_view noun) {
  constexpr std::size_t most = 10;
  std::vector<std::string> shown;
  for (const std::string& text : first_of(texts, most)) shown.push_back(clip(text, 500));
  if (texts.size() > most) shown.push_back("and " + counted(texts.size() - most, noun));
  return shown;
}

}  // namespace

std::string rounded_time(Duration span) {
  const double seconds = to_seconds(span);
  if (seconds < 0.0995) return format_duration(span);
  if (seconds < 119.95) return fmt::format("{:.1f} s", seconds);
  const bool hours = seconds >= 7199.5;
  const long long small = std::llround(hours ? seconds / 60 : seconds);
  const std::string large = fmt::format("{} {}", small / 60, hours ? "h" : "min");
  return small % 60 == 0 ? large : fmt::format("{} {} {}", large, small % 60, hours ? "min" : "s");
}

std::string moment(Duration since_start) { return fmt::format("{:.3f} s", to_seconds(since_start)); }

std::string points(std::optional<int> score) { return score ? std::to_string(*score) : "-"; }

std::vector<std::string> remarks_on(const Exchange& exchange) {
  std::vector<std::string> remarks;
  const Duration held = exchange.end - exchange.start;
  if (exchange.retry_at) {
    const double seconds = std::max(0.0, to_seconds(*exchange.retry_at - exchange.end));
    remarks.push_back(exchange.grpc
                          ? "pushback: " + format_duration(from_seconds(std::round(seconds * 100) / 100))
                          : fmt::format("Retry-After: {}", std::round(seconds * 100) / 100));
  }
  if (exchange.ending == Ending::client_left) {
    remarks.push_back("client left after " + format_duration(held));
  } else if (exchange.ending == Ending::open && held > Duration::zero()) {
    remarks.push_back("still open after " + format_duration(held));
  } else if (held >= std::chrono::milliseconds{100}) {
    remarks.push_back("took " + format_duration(held));
  }
  if (exchange.route.empty() && exchange.status == 404 && exchange.fault.empty())
    remarks.emplace_back("no route");
  if (exchange.symptom == Symptom::unprocessed) remarks.emplace_back("not processed");
  if (exchange.permanent) remarks.emplace_back("permanent");
  if (exchange.lost_body) remarks.emplace_back("lost its body");
  if (exchange.effect != 0) remarks.emplace_back(exchange.replayed ? "replayed" : "committed");
  if (exchange.undoes != 0) remarks.emplace_back("undo");
  return remarks;
}

std::string tally_of(const Results& results) {
  constexpr std::array<std::string_view, 4> words{"passed", "inconclusive", "failed", "could not run"};
  std::vector<std::string> parts;
  for (const Verdict verdict : {Verdict::error, Verdict::fail, Verdict::inconclusive, Verdict::pass}) {
    if (const std::size_t number = count_of(results, verdict); number > 0) {
      parts.push_back(fmt::format("{} {}", fmt::group_digits(number), name_in(words, verdict)));
    }
  }
  if (parts.empty()) return "no scenarios";
  if (parts.size() == 1) {
    return fmt::format("{} {}", counted(results.scenarios.size(), "scenario"),
                       name_in(words, results.scenarios.front().verdict));
  }
  return fmt::format("{}: {}", counted(results.scenarios.size(), "scenario"), fmt::join(parts, ", "));
}

std::string gate_heading(const Results& results) {
  const Gate& gate = results.gate;
  if (results.interrupted) return "Interrupted";
  if (!gate.passed) return "Gate failed";
  return fmt::format("Gate passed{}{}", gate.partial ? " on a partial search" : "",
                     gate.warnings.empty() ? "" : " with " + counted(gate.warnings.size(), "warning"));
}

std::vector<std::string> gate_reasons(const Results& results) {
  if (!results.gate.reasons.empty()) return first_ten(results.gate.reasons, "more reason");
  std::vector<std::string> reasons{tally_of(results)};
  if (!results.gate.let_through.empty()) reasons.push_back(clip(results.gate.let_through, 500));
  if (results.gate.partial && results.exploration && results.exploration->stopped_by.empty()) {
    reasons.push_back(fmt::format("{} missed their request", counted(results.exploration->missed, "run")));
  } else if (results.gate.partial && results.exploration) {
    reasons.push_back(fmt::format("{} left {} untried", clip(results.exploration->stopped_by, 60),
                                  counted(results.exploration->left, "known run")));
  }
  return reasons;
}

std::vector<std::string> gate_warnings(const Results& results) {
  return first_ten(results.gate.warnings, "more warning");
}

std::string problems_heading(const Results& results) {
  const auto& all = results.problems;
  const std::size_t errors = std::ranges::count(all, could_not_run, &Problem::check);
  const std::size_t known = std::ranges::count(all, FailureState::known, &Problem::state);
  const std::size_t of_policy = std::ranges::count(all, Severity::policy, &Problem::severity);
  if (!all.empty() && all.back().state)
    return fmt::format("{}: {} new, {} known", counted(all.size(), "problem"), all.size() - known, known);
  const bool is_mixed = errors == 0 && of_policy > 0 && of_policy < all.size();
  return counted(all.size(), "problem") + " to fix" +
         (is_mixed
              ? fmt::format(": {}, and {} of policy", counted(all.size() - of_policy, "defect"), of_policy)
              : "");
}

std::string place_of(const SourceLocation& location) {
  return fmt::format("{}:{}", clip(location.file, 300), location.line);
}

std::string heading_of(const Problem& problem) {
  const SourceLocation* location = line_of(problem);
  return (location ? place_of(*location) + ": " : "") + clip(problem.title, 200);
}

std::string other_lines_of(const Problem& problem) {
  std::vector<std::string> places;
  for (const SourceLocation& location : problem.locations) {
    const bool has_name = !location.function.empty() && !location.function.starts_with('<');
    if (&location != line_of(problem))
      places.push_back(place_of(location) + (has_name ? " in " + location.function : ""));
  }
  return listed(places, 8);
}

std::vector<std::string> facts_about(const Problem& problem) {
  if (problem.check == could_not_run) return {};
  std::vector<std::string> facts;
  if (problem.state == FailureState::fresh) {
    facts.emplace_back(!problem.came_back   ? "new, and not run again"
                       : *problem.came_back ? "new, and it came back when run again"
                                            : "new, but it did not come back when run again");
  } else if (problem.accepted) {
    const auto reasons = lines_of(*problem.accepted);
    for (const auto reason : first_of(reasons, 10)) facts.push_back("accepted: " + clip(reason, 300));
  } else if (problem.state) {
    facts.emplace_back("known from the baseline");
  }
  facts.push_back(fmt::format("{}{}", problem.critical ? "critical " : "", name_of(problem.severity)));
  // A request that met a refusal was never seen.
  if (problem.requests.size() >= problem.routes.size() && !problem.requests.empty()) {
    facts.push_back(listed(problem.requests, 5));
  } else if (!problem.routes.empty()) {
    facts.push_back(problem.requests.empty() ? "on " + listed(problem.routes, 5)
                                             : listed(problem.requests, 5) + " and others");
  }
  return facts;
}

std::string command_of(const ScenarioResult& scenario) {
  constexpr std::size_t longest = 8000;
  // A part of a command is another command.
  return scenario.reproduce.size() <= longest ? scenario.reproduce
                                              : "# too long to show: see `reproduce` in results.json";
}

std::string account_of(const Problem& problem, const Results& results) {
  std::string text = problem.check == could_not_run ? "" : clip(problem.check, 60) + ": ";
  text += clip(problem.message, 1000);
  if (!problem.fix.empty()) text += "\nFix: " + clip(problem.fix, 1000);
  text += "\nIn: " + scenarios_of(problem, results);
  const std::string command = command_of(example_of(problem, results));
  return command.empty() || command.size() > 1000 ? text : text + "\nAgain: " + command;
}

std::string scenario_label(const std::string& name, const std::string& file,
                           const std::set<std::string_view>& shared) {
  return shared.contains(name) ? fmt::format("{} ({})", clip(name, 200), clip(file, 300)) : clip(name, 200);
}

std::string scenarios_of(const Problem& problem, const Results& results) {
  constexpr std::size_t most = 3;
  const auto shared = shared_names(results);
  std::vector<std::string> labels;
  for (const int place : first_of(problem.places, most)) {
    const ScenarioResult& scenario = results.scenarios.at(place);
    labels.push_back(scenario_label(scenario.name, scenario.file, shared));
  }
  if (problem.places.size() > most)
    labels.push_back(fmt::format("and {} more", problem.places.size() - most));
  return fmt::to_string(fmt::join(labels, "; "));
}

std::string headline_of(const ScenarioResult& scenario) {
  const std::vector<const CheckResult*> problems = troubled_checks(scenario);
  if (!scenario.reasons.empty() && (problems.empty() || scenario.verdict != Verdict::fail)) {
    return clip(scenario.reasons.front(), 500);
  }
  if (problems.empty()) return {};
  const auto cause = std::ranges::find_if_not(problems, &CheckResult::is_consequence);
  const CheckResult& first = cause == problems.end() ? *problems.front() : **cause;
  return clip(first.id, 60) + ": " + clip(first.message, 500);
}

std::span<const ObservedPolicy> policy_cards(const Results& results) {
  constexpr std::size_t most = 20;
  if (results.policies) return first_of(*results.policies, most);
  return results.policy ? std::span(&*results.policy, 1) : std::span<const ObservedPolicy>{};
}

std::string policy_title(const ObservedPolicy& policy, const Results& results) {
  return policy_cards(results).size() > 1 ? "Retry policy of " + listed(policy.requests)
                                          : "Retry policy, as seen on the wire";
}

std::vector<std::string> coverage_notes(const Results& results) {
  if (!results.coverage) return {};
  const Coverage& coverage = *results.coverage;
  std::vector<std::string> aimed_at;
  for (const auto& request : coverage.aimed_at) {
    const auto is_for_it = [&](const ScenarioResult& scenario) {
      return scenario.aimed_at && scenario.aimed_at->request == request;
    };
    // A filter or a shard may have left it out.
    if (std::ranges::any_of(results.scenarios, is_for_it)) aimed_at.push_back(request);
  }
  std::vector<std::string> notes{fmt::format("With no fault the program makes {}. Faults were aimed at {}.",
                                             counted(coverage.requests, "request"),
                                             aimed_at.empty() ? "no single one" : listed(aimed_at))};
  if (!coverage.left_out.empty())
    notes.push_back(fmt::format("None was aimed at {}.", listed(coverage.left_out)));
  if (!coverage.guessed_writes.empty()) {
    notes.push_back(
        fmt::format("Taken for writes, by their method: {}. If one only reads, describe its route without "
                    "`effect` in a file, and name that with --scenario.",
                    listed(coverage.guessed_writes)));
  }
  return notes;
}

std::vector<Fact> load_facts(const LoadFigures& load) {
  // Rounded down, so that one failure among many calls never reads as 100%.
  std::vector<Fact> facts{
      {"availability", fmt::format("{}%", std::floor(load.availability * 1000 + 1e-9) / 10)},
      {"requests per call", fmt::format("{:.2f}", load.requests_per_call)}};
  if (load.time_to_recover) facts.push_back({"time to recover", format_duration(*load.time_to_recover)});
  return facts;
}

std::string faults_of(const Finding& finding) {
  const auto named = [&](const std::string& fault) {
    return finding.sentence.find(fault) != std::string::npos;
  };
  if (std::ranges::all_of(finding.faults, named)) return {};
  return clip(fmt::to_string(fmt::join(finding.faults, "; ")), 500);
}

std::string coverage_of(const Exploration& exploration) {
  std::string text =
      fmt::format("Explored {} to depth {} in {}", counted(exploration.requests.size(), "request"),
                  exploration.depth, counted(exploration.runs, "run"));
  if (exploration.pruned > 0)
    text += fmt::format(", and pruned {} that were like others", fmt::group_digits(exploration.pruned));
  if (!exploration.stopped_by.empty()) {
    text += fmt::format(". Stopped by {}, with {} not tried, so the search is partial.",
                        clip(exploration.stopped_by, 60), counted(exploration.left, "known run"));
  } else {
    text += exploration.missed > 0 ? ". The search is partial." : ". The search is complete.";
  }
  if (exploration.missed > 0)
    text += fmt::format(" In {} the request that was to be struck did not come.",
                        counted(exploration.missed, "run"));
  if (exploration.inconclusive > 0)
    text += fmt::format(" In {} a check could not tell.", counted(exploration.inconclusive, "run"));
  if (exploration.unconfirmed > 0) {
    text += fmt::format(" {} did not happen again.", counted(exploration.unconfirmed, "failure"));
  }
  for (const auto& sentence : exploration.unconfirmed_seen | std::views::take(3))
    text += " " + clip(sentence, 500);
  return text;
}

}  // namespace brownout
