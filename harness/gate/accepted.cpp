#include "harness/gate/accepted.hpp"

#include <algorithm>
#include <filesystem>
#include <map>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/base/strings.hpp"
#include "core/base/text.hpp"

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

std::vector<std::size_t> places_of(const AcceptedEntry& entry, const Namesakes& namesakes,
                                   const Results& results) {
  const auto found = namesakes.find(folded(trimmed(entry.scenario)));
  if (found == namesakes.end()) return {};
  auto places = found->second;
  std::erase_if(places, [&](std::size_t place) {
    return !entry.file.empty() &&
           !("/" + plain_path(results.scenarios[place].file)).ends_with("/" + plain_path(entry.file));
  });
  return places;
}

bool covers(const AcceptedEntry& entry, const CheckResult& check, const std::string& route) {
  if (entry.check != check.id) return false;
  return !entry.routes ||
         (route.empty() ? entry.routes->empty() : std::ranges::count(*entry.routes, route) > 0);
}

/// What these results say of an entry.
struct Standing {
  bool judged = false;  ///< its scenarios were run, and nothing kept its check from failing
  bool names_a_check = false;
  bool fails = false;
  std::vector<std::string> sound_routes;  ///< those of its own on which it no longer does
};

Standing standing_of(const AcceptedEntry& entry, const std::vector<std::size_t>& places,
                     const Results& results) {
  Standing standing{.judged = !places.empty(),
                    .sound_routes = entry.routes.value_or(std::vector<std::string>())};
  for (const auto place : places) {
    const ScenarioResult& scenario = results.scenarios[place];
    standing.judged = standing.judged && scenario.reasons.empty();
    for (const CheckResult& check : scenario.checks) {
      standing.names_a_check = standing.names_a_check || check.id == entry.check;
      if (check.id == entry.check && check.status == Status::inconclusive) standing.judged = false;
      for (const RouteFailure& failure : check.failures) {
        if (!covers(entry, check, failure.route)) continue;
        standing.fails = true;
        std::erase(standing.sound_routes, failure.route);
      }
    }
  }
  if (!standing.judged) standing.sound_routes.clear();
  return standing;
}

void accept_in(const AcceptedEntry& entry, ScenarioResult& scenario) {
  for (CheckResult& check : scenario.checks) {
    if (check.id == entry.check && check.status == Status::pass) check.fixed = true;
    for (RouteFailure& failure : check.failures) {
      if (failure.accepted || !covers(entry, check, failure.route)) continue;
      failure.state = FailureState::known;
      failure.accepted = entry.reason;
    }
  }
}

/// A failure on a further route gets an entry of its own, since it needs a reason of its own.
void add_entries(const ScenarioResult& scenario, bool has_namesake, const std::vector<std::size_t>& own,
                 std::vector<AcceptedEntry>& entries) {
  for (const CheckResult& check : scenario.checks) {
    const auto add = [&](std::vector<std::string> routes) {
      entries.push_back({.scenario = valid_utf8(scenario.name),
                         .file = has_namesake ? plain_path(scenario.file) : "",
                         .check = check.id,
                         .routes = std::move(routes),
                         .reason = "TODO: say why this is accepted"});
    };
    std::vector<std::string> routes;
    for (const RouteFailure& failure : check.failures) {
      const auto is_for_it = [&](std::size_t index) { return covers(entries[index], check, failure.route); };
      if (std::ranges::any_of(own, is_for_it)) continue;
      failure.route.empty() ? add({}) : routes.push_back(failure.route);
    }
    std::ranges::sort(routes);
    if (!routes.empty()) add(std::move(routes));
  }
}

}  // namespace

void mark_accepted(const AcceptedList& list, std::chrono::year_month_day today, Results& results) {
  const Namesakes namesakes = namesakes_in(results);
  // A filter or a shard may have left any scenario out.
  const bool is_whole = results.left_out.empty() && !results.shard && !results.interrupted;
  for (const AcceptedEntry& entry : list.entries) {
    const auto warn = [&](const std::string& text) {
      results.gate.warnings.push_back(
          fmt::format(R"({}: `{}` in "{}" {})", entry.place, entry.check, entry.scenario, text));
    };
    const auto places = places_of(entry, namesakes, results);
    const Standing standing = standing_of(entry, places, results);
    const bool is_over = entry.until && *entry.until < today;
    if (places.empty() && is_whole) warn("is accepted, but no such scenario was run");
    if (standing.judged && !standing.fails) {
      warn(standing.names_a_check ? "no longer fails. Take this entry out" : "is not the id of a check");
    } else if (!standing.sound_routes.empty()) {
      warn(fmt::format("no longer fails on {}", fmt::join(standing.sound_routes, ", ")));
    }
    if (is_over && standing.fails) warn("was accepted only until " + day_text(*entry.until));
    if (is_over) continue;
    for (const auto place : places) accept_in(entry, results.scenarios[place]);
  }
}

AcceptedList updated_list(AcceptedList list, const Results& results) {
  const Namesakes namesakes = namesakes_in(results);
  std::vector<AcceptedEntry> kept;
  std::vector<std::vector<std::size_t>> entries_of(results.scenarios.size());
  for (AcceptedEntry& entry : list.entries) {
    const auto places = places_of(entry, namesakes, results);
    const Standing standing = standing_of(entry, places, results);
    if (standing.judged && !standing.fails) continue;
    for (const auto& route : standing.sound_routes) {
      std::erase(*entry.routes, route);
      entry.written.clear();
    }
    for (const auto place : places) entries_of[place].push_back(kept.size());
    kept.push_back(std::move(entry));
  }
  for (std::size_t place = 0; place < results.scenarios.size(); ++place) {
    const ScenarioResult& scenario = results.scenarios[place];
    const bool has_namesake = namesakes.at(folded(trimmed(scenario.name))).size() > 1;
    add_entries(scenario, has_namesake, entries_of[place], kept);
  }
  list.entries = std::move(kept);
  return list;
}

}  // namespace brownout
