#include "harness/gate/accepted.hpp"

#include <algorithm>
#include <filesystem>
#include <map>

#include <boost/json/value.hpp>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/base/json_path.hpp"
#include "core/base/strings.hpp"
#include "core/base/text.hpp"
#include "core/model/describe.hpp"
#include "harness/checks/check.hpp"
#include "reports/overview.hpp"
#include "reports/problems.hpp"

namespace brownout {
namespace {

/// The places of the scenarios, by their names however a person has typed them.
using Namesakes = std::map<std::string, std::vector<std::size_t>>;

Namesakes namesakes_in(const Results& results) {
  Namesakes namesakes;
  for (std::size_t place = 0; place < results.scenarios.size(); ++place)
    namesakes[folded(trimmed(results.scenarios[place].name))].push_back(place);
  return namesakes;
}

std::string plain_path(const std::string& file) {
  std::error_code ignored;
  return valid_utf8(std::filesystem::proximate(std::filesystem::absolute(file, ignored), ignored).string());
}

bool is_for_any_like(const AcceptedEntry& entry, const ScenarioResult& scenario) {
  return !entry.scenario && (!entry.requests || !scenario.aimed_at ||
                             std::ranges::count(*entry.requests, scenario.aimed_at->kind) > 0);
}

std::vector<std::size_t> places_of(const AcceptedEntry& entry, const Namesakes& namesakes,
                                   const Results& results) {
  if (!entry.scenario) {
    std::vector<std::size_t> all;
    for (std::size_t place = 0; place < results.scenarios.size(); ++place) {
      if (is_for_any_like(entry, results.scenarios[place])) all.push_back(place);
    }
    return all;
  }
  const auto found = namesakes.find(folded(trimmed(*entry.scenario)));
  if (found == namesakes.end()) return {};
  auto places = found->second;
  std::erase_if(places, [&](std::size_t place) {
    return !entry.file.empty() &&
           !("/" + plain_path(results.scenarios[place].file)).ends_with("/" + plain_path(entry.file));
  });
  return places;
}

bool names(const AcceptedEntry& entry, const CheckResult& check) {
  return std::ranges::count(entry.checks, check.id) > 0;
}

bool covers(const AcceptedEntry& entry, const CheckResult& check, const std::string& route) {
  return names(entry, check) && (!entry.routes || (route.empty() && entry.routes->empty()) ||
                                 std::ranges::count(*entry.routes, route) > 0);
}

/// A filter or a shard may have left any scenario out.
bool is_whole(const Results& results) {
  return results.left_out.empty() && !results.shard && !results.interrupted;
}

/// One list may serve several commands, so an entry for every scenario is judged only by a whole audit that
/// has its routes.
bool has_all_it_is_for(const AcceptedEntry& entry, const Results& results) {
  const auto is_there = [&](const std::string& route) {
    return route.empty() ||
           std::ranges::any_of(results.scenarios.front().history.routes, [&](const RouteFacts& facts) {
             return facts.name == route || facts.name.starts_with(route + ".");
           });
  };
  return entry.scenario || (results.is_audit() && is_whole(results) &&
                            (!entry.routes || std::ranges::all_of(*entry.routes, is_there)));
}

bool skips(const ScenarioResult& scenario, const std::string& check) {
  const auto expect = parse_json(scenario.expect_json);
  const auto* skip = expect ? find_field(*expect, "skip") : nullptr;
  return skip && skip->is_array() && std::ranges::count(skip->get_array(), boost::json::value(check)) > 0;
}

/// Also one that a filter or a shard has left out, as far as its file tells.
bool has_namesake(const ScenarioResult& scenario, const Namesakes& namesakes, const Results& results) {
  const auto is_named_so = [&](const std::string& file) {
    return std::filesystem::path(file).stem() == scenario.name;
  };
  return namesakes.at(folded(trimmed(scenario.name))).size() > 1 ||
         std::ranges::any_of(results.left_out, is_named_so);
}

/// What these results say of an entry.
struct Standing {
  bool judged = false;  ///< its scenarios were run, and nothing kept its check from failing
  bool names_a_check = false;
  bool fails = false;
  bool is_ambiguous = false;              ///< it fails in several scenarios of its name
  std::vector<std::string> sound_routes;  ///< those of its own on which it no longer does
};

Standing standing_of(const AcceptedEntry& entry, const std::vector<std::size_t>& places,
                     const Results& results) {
  Standing standing{.judged = !places.empty() && has_all_it_is_for(entry, results),
                    .sound_routes = entry.routes.value_or(std::vector<std::string>())};
  for (const auto place : places) {
    const ScenarioResult& scenario = results.scenarios[place];
    standing.judged = standing.judged && scenario.reasons.empty();
    const bool failed_before = standing.fails;
    for (const CheckResult& check : scenario.checks) {
      if (!names(entry, check)) continue;
      standing.names_a_check = true;
      if (check.status == Status::inconclusive || skips(scenario, check.id)) standing.judged = false;
      for (const RouteFailure& failure : check.failures) {
        if (!covers(entry, check, failure.route)) continue;
        standing.fails = true;
        standing.is_ambiguous = standing.is_ambiguous || (entry.scenario && failed_before);
        std::erase(standing.sound_routes, failure.route);
      }
    }
  }
  if (!standing.judged) standing.sound_routes.clear();
  return standing;
}

/// An entry for every scenario does not say where it failed. It may have where its routes met the fault that
/// its check is about.
bool may_have_failed_in(const AcceptedEntry& entry, const CheckResult& check,
                        const ScenarioResult& scenario) {
  const auto built_in = std::ranges::find(all_checks(), check.id, &Check::id);
  const bool is_about_hints =
      built_in != all_checks().end() && (*built_in)->traits.waits == JudgedWaits::hinted;
  const auto tests_it = [&](const Exchange& exchange) {
    return !exchange.fault.empty() && covers(entry, check, route_of(exchange)) &&
           (check.status == Status::pass || (is_about_hints && exchange.retry_at));
  };
  return std::ranges::any_of(scenario.history.runs,
                             [&](const Run& run) { return std::ranges::any_of(run.exchanges, tests_it); });
}

void accept_in(const AcceptedEntry& entry, const Standing& standing, ScenarioResult& scenario) {
  for (CheckResult& check : scenario.checks) {
    if (names(entry, check) && is_clear(check, scenario) &&
        (entry.scenario ||
         (standing.judged && !standing.fails && may_have_failed_in(entry, check, scenario))))
      check.fixed = true;
    for (RouteFailure& failure : check.failures) {
      if (failure.accepted || !covers(entry, check, failure.route)) continue;
      failure.state = FailureState::known;
      failure.accepted = entry.reason;
    }
  }
}

void accept_consequences(ScenarioResult& scenario) {
  for (CheckResult& check : scenario.checks) {
    for (RouteFailure& failure : check.failures) {
      const auto reason = root_cause_of({scenario, check, failure}).failure.accepted;
      if (failure.accepted || !reason) continue;
      failure.state = FailureState::known;
      failure.accepted = reason;
    }
  }
}

constexpr std::string_view reason_to_write = "TODO: say why this is accepted";

/// A failure on a further route gets an entry of its own, since it needs a reason of its own.
void add_entries(const ScenarioResult& scenario, bool needs_file, const std::vector<std::size_t>& own,
                 std::vector<AcceptedEntry>& entries) {
  for (const CheckResult& check : scenario.checks) {
    const auto add = [&](std::vector<std::string> routes) {
      entries.push_back({.scenario = valid_utf8(scenario.name),
                         .file = needs_file ? plain_path(scenario.file) : "",
                         .checks = {check.id},
                         .routes = std::move(routes),
                         .reason = std::string(reason_to_write)});
    };
    std::vector<std::string> routes;
    for (const RouteFailure& failure : check.failures) {
      const auto is_for_it = [&](std::size_t index) { return covers(entries[index], check, failure.route); };
      if (failure.follows || std::ranges::any_of(own, is_for_it)) continue;
      failure.route.empty() ? add({}) : routes.push_back(failure.route);
    }
    std::ranges::sort(routes);
    if (!routes.empty()) add(std::move(routes));
  }
}

bool stands_for_any_request(const Sighting& seen) {
  return std::ranges::any_of(seen.scenario.history.routes, [&](const RouteFacts& route) {
    return route.guessed && route.name == seen.failure.route;
  });
}

/// A problem of an audit shows in many scenarios, and is accepted once.
void add_entry(const Problem& problem, const Results& results,
               const std::vector<std::vector<std::size_t>>& entries_of, std::vector<AcceptedEntry>& entries) {
  std::set<std::string> checks;
  std::set<std::string> routes;
  std::set<std::string> requests;
  bool names_requests = false;
  for (const Sighting& seen : sightings_of(problem, results)) {
    const auto is_for_it = [&](const AcceptedEntry& entry) {
      return covers(entry, seen.check, seen.failure.route);
    };
    const auto& own = entries_of[&seen.scenario - results.scenarios.data()];
    if (seen.failure.follows ||
        std::ranges::any_of(own, [&](std::size_t index) { return is_for_it(entries[index]); }) ||
        std::ranges::any_of(entries, [&](const AcceptedEntry& entry) {
          return is_for_any_like(entry, seen.scenario) && is_for_it(entry);
        }))
      continue;
    checks.insert(seen.check.id);
    routes.insert(seen.failure.route);
    if (seen.scenario.aimed_at) requests.insert(seen.scenario.aimed_at->kind);
    // Otherwise, to accept a double order would be to accept next month's double charge.
    names_requests = names_requests || (problem.critical && stands_for_any_request(seen));
  }
  if (checks.empty()) return;
  if (routes.size() == 1) routes.erase("");
  entries.push_back({.checks = {checks.begin(), checks.end()},
                     .routes = std::vector(routes.begin(), routes.end()),
                     .requests = names_requests && !requests.empty()
                                     ? std::optional(std::vector(requests.begin(), requests.end()))
                                     : std::nullopt,
                     .reason = std::string(reason_to_write),
                     .comments = fmt::format("# {}\n", escape_controls(problem.title))});
}

}  // namespace

bool is_clear(const CheckResult& check, const ScenarioResult& scenario) {
  if (check.status != Status::skip) return check.status == Status::pass;
  const auto hides_rest = [](const CheckResult& other) { return other.failure().hides_rest; };
  return !check.in_doubt && !check.unjudged && scenario.reasons.empty() && !skips(scenario, check.id) &&
         std::ranges::none_of(scenario.checks, hides_rest);
}

void mark_accepted(const AcceptedList& list, std::chrono::year_month_day today, Results& results) {
  const Namesakes namesakes = namesakes_in(results);
  for (const AcceptedEntry& entry : list.entries) {
    const auto warn = [&](const std::string& text) {
      results.gate.warnings.push_back(
          fmt::format("{}: `{}`{} {}", entry.place, fmt::join(entry.checks, "`, `"),
                      entry.scenario ? fmt::format(R"( in "{}")", *entry.scenario) : "", text));
    };
    const auto places = places_of(entry, namesakes, results);
    const Standing standing = standing_of(entry, places, results);
    const bool is_over = entry.until && *entry.until < today;
    if (entry.scenario && places.empty() && is_whole(results))
      warn("is accepted, but no such scenario was run");
    const bool is_misspelt = !entry.scenario && !places.empty() && !standing.names_a_check &&
                             count_of(results, Verdict::error) == 0 && is_whole(results);
    if ((standing.judged || is_misspelt) && !standing.fails) {
      warn(standing.names_a_check ? "no longer fails. Take this entry out" : "is not the id of a check");
    } else if (!standing.sound_routes.empty()) {
      warn(fmt::format("no longer fails on {}", fmt::join(standing.sound_routes, ", ")));
    }
    if (is_over && standing.fails) warn("was accepted only until " + day_text(*entry.until));
    if (entry.scenario && places.size() > 1)
      warn("does not say which scenario of that name it is for. Add its `file`");
    if (is_over || standing.is_ambiguous) continue;
    for (const auto place : places) accept_in(entry, standing, results.scenarios[place]);
  }
  std::ranges::for_each(results.scenarios, accept_consequences);
}

AcceptedList updated_list(AcceptedList list, const Results& results) {
  const Namesakes namesakes = namesakes_in(results);
  std::vector<AcceptedEntry> kept;
  std::vector<std::vector<std::size_t>> entries_of(results.scenarios.size());
  for (AcceptedEntry& entry : list.entries) {
    auto places = places_of(entry, namesakes, results);
    const Standing standing = standing_of(entry, places, results);
    if (standing.judged && !standing.fails && standing.names_a_check) {
      // Comments at the very top may be about the whole file.
      if (&entry == list.entries.data() && trimmed(list.heading).empty()) list.heading = entry.comments;
      continue;
    }
    if (standing.fails) entry.erase_routes(standing.sound_routes);
    if (standing.is_ambiguous) places.clear();
    for (const auto place : places) entries_of[place].push_back(kept.size());
    kept.push_back(std::move(entry));
  }
  if (results.is_audit()) {
    for (const Problem& problem : results.problems) add_entry(problem, results, entries_of, kept);
  } else {
    for (std::size_t place = 0; place < results.scenarios.size(); ++place) {
      const ScenarioResult& scenario = results.scenarios[place];
      add_entries(scenario, has_namesake(scenario, namesakes, results), entries_of[place], kept);
    }
  }
  list.entries = std::move(kept);
  return list;
}

}  // namespace brownout
