#include <random>
#include <sstream>

#include <boost/json.hpp>
#include <boost/property_tree/xml_parser.hpp>
#include <gmock/gmock.h>

#include "core/base/text.hpp"
#include "core/model/json/results_json.hpp"
#include "reports/annotations.hpp"
#include "reports/html/page.hpp"
#include "reports/junit.hpp"
#include "reports/markdown.hpp"
#include "reports/problems.hpp"
#include "reports/terminal.hpp"
#include "tests/reports/samples.hpp"

namespace brownout {
namespace {

using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

std::string whole_terminal(const Results& results) {
  std::string text;
  ToldNotes told;
  for (const ScenarioResult& scenario : results.scenarios) text += render_scenario(scenario, {}, told);
  return text + render_summary(results, "index.html", {});
}

std::string annotations_of(const Results& results) { return render_annotations(results, std::identity{}); }

boost::property_tree::ptree junit_suite(const Results& results) {
  std::istringstream text{render_junit(results)};
  boost::property_tree::ptree tree;
  boost::property_tree::read_xml(text, tree);
  return tree.get_child("testsuites.testsuite");
}

std::vector<boost::property_tree::ptree> junit_cases(const Results& results) {
  std::vector<boost::property_tree::ptree> cases;
  for (const auto& [name, child] : junit_suite(results)) {
    if (name == "testcase") cases.push_back(child);
  }
  return cases;
}

void expect_plain_utf8(const std::string& text) {
  EXPECT_NO_THROW(boost::json::parse(boost::json::serialize(boost::json::string_view{text})));
  EXPECT_TRUE(std::ranges::none_of(text, [](unsigned char c) { return c < 0x20 && c != '\n' && c != '\t'; }));
  EXPECT_THAT(text, Not(HasSubstr(std::string{'\xe2', '\x80', '\xae'})));
  EXPECT_THAT(text, Not(HasSubstr("\xc2\x9b")));
  EXPECT_THAT(text, Not(HasSubstr("\xef\xbf\xbf")));
  EXPECT_THAT(text, HasSubstr("café"));
}

TEST(Junit, HasACaseForEachScenarioThatGitLabAndJenkinsRead) {
  const auto suite = junit_suite(samples::everything());
  EXPECT_EQ(suite.get<int>("<xmlattr>.tests"), 6);
  EXPECT_EQ(suite.get<int>("<xmlattr>.failures"), 2);
  EXPECT_EQ(suite.get<int>("<xmlattr>.errors"), 2);
  const auto cases = junit_cases(samples::everything());
  ASSERT_EQ(cases.size(), 6);
  EXPECT_EQ(cases[0].size(), 1);
  EXPECT_EQ(cases[1].get<std::string>("<xmlattr>.classname"), "scenarios/rate_limit.toml");
  EXPECT_EQ(cases[1].get<std::string>("<xmlattr>.time"), "0.100");
  EXPECT_EQ(cases[1].get<std::string>("failure.<xmlattr>.message"),
            "retry_after: retried after 0.2 s; the reply asked for 2 s");
  EXPECT_EQ(cases[1].get<std::string>("failure"), render_explanation(samples::too_eager()));
  EXPECT_EQ(cases[5].get<std::string>("<xmlattr>.name"), "two 503s, then fine (2)");
  EXPECT_EQ(cases[5].get<std::string>("error.<xmlattr>.message"), "fault 2 never fired");
}

TEST(Junit, AGateThatFailsAloneIsAFailure) {
  const Results results{.gate = {false, {"a scenario vanished"}}, .scenarios = {samples::recovered()}};
  EXPECT_EQ(junit_cases(results).at(1).get<std::string>("failure"), "a scenario vanished");
  EXPECT_EQ(annotations_of(results), "::error title=Gate failed::a scenario vanished\n");
}

TEST(Annotations, SitOnTheFileAndAreWarningsIfTheGateHolds) {
  Results results = samples::suite();
  EXPECT_THAT(annotations_of(results),
              StartsWith("::error title=Gate failed::1 of 2 scenarios failed\n"
                         "::error file=scenarios/rate_limit.toml,line=1,title=rate limit with Retry-After::"
                         "retry_after: retried after 0.2 s; the reply asked for 2 s%0A"));
  results.gate.passed = true;
  EXPECT_THAT(annotations_of(results), StartsWith("::warning file="));
  results.scenarios.resize(200, samples::too_eager());
  for (int place = 2; place < 200; ++place) results.problems.front().places.push_back(place);
  EXPECT_THAT(annotations_of(results), HasSubstr("%0A190 more did not pass"));
  EXPECT_EQ(lines_of(annotations_of(results)).size(), 10);
  EXPECT_EQ(annotations_of({.scenarios = {samples::recovered()}}), "");
}

TEST(Markdown, PutsTheGateFirstThenTheWorstAndFoldsPasses) {
  const std::string text = render_markdown(samples::everything());
  std::size_t at = 0;
  for (const char* part :
       {"Gate failed", "| 100 | - | 75 | **87** |", "1. **Could not run**",
        "2. **Fails the check retry_after**", "- retry_after: retried", "- Fix: wait", "| **regressed** |",
        "| attempts | 4 |", "1. the car was booked", "### fail (new): rate limit", "Fix: wait",
        "### error: ", "### fail (known): the car's", "### inconclusive: ", "<summary>2 scenarios passed"}) {
    at = text.find(part, at);
    ASSERT_NE(at, std::string::npos) << part << " in\n" << text;
  }
}

TEST(Markdown, StaysWithinTheLimitOfGitHubAndSaysSo) {
  Results results = samples::everything_saying(std::string(600, '"') + std::string(600, '\1'));
  results.scenarios.resize(300, results.scenarios[1]);
  results.scenarios.resize(600, results.scenarios[0]);
  results.changes->resize(300, results.changes->front());
  results.problems.resize(300, results.problems.front());
  results.gate.reasons.resize(300, results.gate.reasons.front());
  results.exploration->findings.resize(300, results.exploration->findings.front());
  const std::string text = render_markdown(results);
  EXPECT_LT(text.size(), most_markdown_bytes);
  for (const char* part : {"more failures left out", "more scenarios left out", "more changes left out",
                           "more findings left out", "more problems left out"}) {
    EXPECT_TRUE(text.find(part) != std::string::npos) << part;
  }
}

TEST(HostileText, StaysTextInTheTerminal) {
  const std::string text = whole_terminal(samples::everything_saying(samples::hostile_text()));
  expect_plain_utf8(text);
  EXPECT_THAT(text, Not(testing::ContainsRegex("(^|\n) *::")));
  EXPECT_THAT(text, Not(HasSubstr("##[")));
}

TEST(HostileText, StaysTextInJunit) {
  const Results results = samples::everything_saying(samples::hostile_text());
  expect_plain_utf8(render_junit(results));
  const auto cases = junit_cases(results);
  ASSERT_EQ(cases.size(), 6);
  EXPECT_EQ(cases[0].get<std::string>("<xmlattr>.name"), escape_controls(samples::hostile_text()));
  EXPECT_EQ(cases[1].get<std::string>("failure"), render_explanation(results.scenarios[1]));
}

TEST(HostileText, StaysTextInMarkdown) {
  std::string text = render_markdown(samples::everything_saying(samples::hostile_text()));
  expect_plain_utf8(text);
  EXPECT_THAT(text, Not(testing::ContainsRegex("<(script|img|/title)")));
  for (std::size_t at = 0; (at = text.find("<pre>")) != std::string::npos;)
    text.erase(at, text.find("</pre>", at) - at);
  for (const char* live : {"[link]", "http://", "```", "}} |", "\n::"})
    EXPECT_THAT(text, Not(HasSubstr(live)));
}

TEST(HostileText, StaysTextInAnnotations) {
  const std::string text = annotations_of(samples::everything_saying(samples::hostile_text()));
  expect_plain_utf8(text);
  ASSERT_EQ(lines_of(text).size(), 5);
  for (const std::string_view line : lines_of(text)) {
    EXPECT_THAT(std::string{line},
                testing::MatchesRegex("::(error|warning) (file=[^:,]*,line=1,)?title=[^:,]*::.*%250A.*"));
  }
}

/// Cuts, copies or overwrites a stretch, or swaps a number for one at an edge.
void mutate(std::string& text, std::mt19937& random) {
  constexpr std::array edges{"0", "-1", "7", "2147483647", "1e300", "-1e300", "0.000001", "null", "[]", "{}"};
  const std::size_t at = random() % text.size();
  const std::size_t length = random() % 40;
  const std::size_t kind = random() % 8;
  if (kind == 0) {
    text.erase(at, length);
  } else if (kind == 1) {
    text.insert(random() % text.size(), text.substr(at, length));
  } else if (kind == 2) {
    text[at] = static_cast<char>(random());
  } else if (const std::size_t digit = text.find_first_of("0123456789", at); digit != std::string::npos) {
    text.replace(digit, text.find_first_not_of("0123456789.", digit) - digit,
                 edges.at(random() % edges.size()));
  }
}

TEST(DamagedResults, AreRefusedOrElseRenderInEveryFormat) {
  Results sample = samples::everything();
  sample.scenarios[3] = samples::under_load(8);
  const std::string whole = render_json(sample);
  std::mt19937 random{7};
  int refused = 0;
  constexpr int rounds = 600;
  for (int round = 0; round < rounds; ++round) {
    std::string text = whole;
    for (int change = 0; change <= round % 3; ++change) mutate(text, random);
    Results results;
    try {
      results = read_results(text);
    } catch (const BadResults& error) {
      ASSERT_THAT(error.what(), testing::ContainsRegex("^(damaged at|not a results file|newer format)"));
      ++refused;
      continue;
    }
    const std::string again = render_json(results);
    ASSERT_EQ(render_json(read_results(again)), again) << "round " << round;
    // As the gate does before anything is rendered.
    results.problems = problems_of(results);
    const std::string all = whole_terminal(results) + render_junit(results) + render_markdown(results) +
                            annotations_of(results) + render_html(results);
    ASSERT_TRUE(escape_controls_keeping_lines(all) == all) << "round " << round;
  }
  EXPECT_GT(refused, rounds / 10);
  EXPECT_LT(refused, rounds * 9 / 10);
}

}  // namespace
}  // namespace brownout
