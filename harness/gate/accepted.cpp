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
  int failing = 0;  ///< in how many scenarios. In more than one, it is unknown which of them it is for
  std::vector<std::string> sound_routes;  ///< those of its own on which it no longer does
};

Standing standing_of(const AcceptedEntry& entry, const std::vector<std::size_t>& places,
                     const Results& results) {
  Standing standing{.judged = !places.empty(),
                    .sound_routes = entry.routes.value_or(std::vector<std::string>())};
  for (const auto place : places) {
    const ScenarioResult& scenario = results.scenarios[place];
    standing.judged = standing.judged && scenario.reasons.empty() && !skips(scenario, entry.check);
    bool fails_here = false;
    for (const CheckResult& check : scenario.checks) {
      standing.names_a_check = standing.names_a_check || check.id == entry.check;
      if (check.id == entry.check && check.status == Status::inconclusive) standing.judged = false;
      for (const RouteFailure& failure : check.failures) {
        if (!covers(entry, check, failure.route)) continue;
        standing.fails = fails_here = true;
        std::erase(standing.sound_routes, failure.route);
      }
    }
    standing.failing += fails_here ? 1 : 0;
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
void add_entries(const ScenarioResult& scenario, bool needs_file, const std::vector<std::size_t>& own,
                 std::vector<AcceptedEntry>& entries) {
  for (const CheckResult& check : scenario.checks) {
    const auto add = [&](std::vector<std::string> routes) {
      entries.push_back({.scenario = valid_utf8(scenario.name),
                         .file = needs_file ? plain_path(scenario.file) : "",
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
    if (places.size() > 1) warn("does not say which scenario of that name it is for. Add its `file`");
    if (is_over || standing.failing > 1) continue;
    for (const auto place : places) accept_in(entry, results.scenarios[place]);
  }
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
    if (standing.failing > 1) places.clear();
    for (const auto place : places) entries_of[place].push_back(kept.size());
    kept.push_back(std::move(entry));
  }
  for (std::size_t place = 0; place < results.scenarios.size(); ++place) {
    const ScenarioResult& scenario = results.scenarios[place];
    add_entries(scenario, has_namesake(scenario, namesakes, results), entries_of[place], kept);
  }
  list.entries = std::move(kept);
  return list;
}

}  // namespace brownout
