#include "reports/sarif.hpp"

#include <filesystem>

#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/base/percent.hpp"
#include "core/base/random.hpp"
#include "core/base/text.hpp"
#include "reports/problems.hpp"
#include "reports/wording.hpp"

namespace brownout {
namespace {

namespace json = boost::json;

json::object sarif_text(std::string_view text) {
  return {{"text", escape_controls_keeping_lines(clip(text, 4000))}};
}

/// In a message, brackets would make a link and braces a placeholder.
json::object sarif_message(std::string_view text) {
  std::string plain;
  for (const char c : text) {
    if (c == '[' || c == ']') plain += '\\';
    plain.append(c == '{' || c == '}' ? 2 : 1, c);
  }
  return sarif_text(plain);
}

std::string uri_of(const std::string& file) {
  std::string uri = file.starts_with('/') ? "file://" : "";
  for (const auto part : split(file, '/')) uri.append(uri.empty() ? "" : "/").append(url_encoded(part));
  return uri;
}

json::object sarif_location(const std::string& file, int line) {
  return {{"physicalLocation", json::object{{"artifactLocation", json::object{{"uri", uri_of(file)}}},
                                            {"region", json::object{{"startLine", std::max(line, 1)}}}}}};
}

void add_places(json::object& result, const Problem& problem, const Results& results) {
  json::array own;
  json::array related;
  for (const SourceLocation& location : problem.locations) {
    json::object place = sarif_location(location.file, location.line);
    if (!location.function.empty()) place["message"] = sarif_message("in " + location.function);
    if (!location.is_primary) place["id"] = related.size();
    (location.is_primary ? own : related).push_back(std::move(place));
  }
  // The scenarios of an audit are in no file.
  const std::string& file = results.scenarios.at(problem.places.at(0)).file;
  if (own.empty() && !results.is_audit() && !file.empty()) own.push_back(sarif_location(file, 1));
  result["locations"] = std::move(own);
  if (!related.empty()) result["relatedLocations"] = std::move(related);
}

json::object sarif_result(const Problem& problem, const Results& results) {
  // Lines move, and a problem stays the same one.
  const auto identity = token(digest(problem.title, digest(fmt::to_string(fmt::join(problem.routes, " ")))));
  json::object result{{"ruleId", valid_utf8(problem.check)},
                      {"level", problem.severity == Severity::defect ? "error" : "warning"},
                      {"message", sarif_message(problem.title + ".\n" + account_of(problem, results))},
                      {"partialFingerprints", json::object{{"problem/v1", identity}}}};
  add_places(result, problem, results);
  if (problem.state) result["baselineState"] = problem.state == FailureState::fresh ? "new" : "unchanged";
  if (problem.accepted) {
    result["suppressions"].emplace_array().push_back(json::object{
        {"kind", "external"}, {"status", "accepted"}, {"justification", valid_utf8(*problem.accepted)}});
  }
  return result;
}

json::object sarif_rule(const Problem& problem, const Results& results) {
  const auto sightings = sightings_of(problem, results);
  const std::string title = sightings.empty() ? "" : sightings.front().check.title;
  const std::string why = sightings.empty() ? "" : sightings.front().check.why;
  json::object rule{{"id", valid_utf8(problem.check)},
                    {"shortDescription", sarif_text(title.empty() ? problem.title : title)}};
  if (!why.empty()) rule["fullDescription"] = rule["help"] = sarif_text(why);
  return rule;
}

}  // namespace

std::string render_sarif(const Results& results) {
  json::array rules;
  json::array found;
  std::set<std::string> checks;
  for (const Problem& problem : results.problems) {
    if (checks.insert(valid_utf8(problem.check)).second) rules.push_back(sarif_rule(problem, results));
    found.push_back(sarif_result(problem, results));
  }
  json::object run{
      {"tool", json::object{{"driver", json::object{{"name", "brownout"}, {"rules", std::move(rules)}}}}},
      {"results", std::move(found)}};
  // A reader takes a problem that is missing from a successful run for fixed.
  const bool is_whole = !results.interrupted && results.verdict != Verdict::error;
  run["invocations"].emplace_array().push_back(json::object{{"executionSuccessful", is_whole}});
  json::object log{{"version", "2.1.0"}};
  log["runs"].emplace_array().push_back(std::move(run));
  return json::serialize(log) + "\n";
}

}  // namespace brownout
