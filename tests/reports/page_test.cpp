#include "reports/html/page.hpp"

#include <set>

#include <gmock/gmock.h>

#include "core/base/text.hpp"
#include "reports/html/template.hpp"
#include "reports/html/time_axis.hpp"
#include "tests/reports/samples.hpp"

namespace brownout {
namespace {

using namespace std::chrono_literals;

/// Unlike a matcher, it does not print megabytes when it fails.
testing::AssertionResult has_in_order(const std::string& page,
                                      std::initializer_list<std::string_view> parts) {
  std::size_t at = 0;
  for (const std::string_view part : parts) {
    at = page.find(part, at);
    if (at == std::string::npos) return testing::AssertionFailure() << "missing: " << part;
  }
  return testing::AssertionSuccess();
}

std::multiset<std::string> values_after(const std::string& page, std::string_view opening) {
  std::multiset<std::string> values;
  for (std::size_t at = 0; (at = page.find(opening, at)) != std::string::npos;) {
    at += opening.size();
    values.insert(page.substr(at, page.find('"', at) - at));
  }
  return values;
}

void expect_every_link_to_land(const std::string& page) {
  const std::multiset<std::string> ids = values_after(page, " id=\"");
  const std::multiset<std::string> links = values_after(page.substr(0, page.find("<script>")), " href=\"#");
  EXPECT_FALSE(links.empty());
  for (const std::string& link : links) EXPECT_EQ(ids.count(link), 1) << link;
}

TEST(Page, PutsTheGateFirstThenTheWorstAndFoldsPasses) {
  const std::string page = render_html(samples::everything());
  EXPECT_TRUE(has_in_order(
      page, {"<h1>Gate failed", "1 of 2 scenarios failed", "<dd>100", "not judged", "<dd>75", "<dd>87",
             ">regressed<", "exponential, from 1 s, factor 2", "the car was booked", "4 of 20 runs failed",
             "<b>rate limit", "<b>a subject that is missing", "<b>the car's reply",
             "data-verdict=\"inconclusive\"", "data-search=\"scenarios/blip.toml \">"}));
  expect_every_link_to_land(page);
}

TEST(Page, ExplainsAFailedCheck) {
  Results results = samples::suite();
  results.scenarios[1].gaps.push_back(results.scenarios[1].gaps.front());
  EXPECT_TRUE(has_in_order(render_html(results),
                           {"retried after 0.2 s; the reply asked for 2 s", "Retries wait for Retry-After",
                            "An early retry is refused again.", "wait at least as long", "-r1-x1\"",
                            "brownout run scenarios/rate_limit.toml --seed 0", ">0.2 s</text>",
                            ">Retry-After 2 s</text>", "-r1-x1\"", "HTTP/1.1 429 Too Many Requests",
                            "Retry-After asked for 2 s", "class=\"miss\"", "expected 2 s to 2.2 s"}));
}

TEST(Page, ShowsTheLedgerTheOutputAndOutcomesOverTime) {
  EXPECT_TRUE(has_in_order(render_html({.scenarios = {samples::orphaned_booking(), samples::under_load(40)}}),
                           {"class=\"undo\"", "2 committed, 1 undone, 1 live", "\">undone<", "\">orphaned<",
                            "no car: timed out", "&quot;event&quot;:&quot;undo&quot;", "75%",
                            "calls over time", "<rect class=\"bad\"", "status fault, 2.6 s to 5.1 s"}));
}

TEST(Page, ThePlotAccusesNoWaitThatTheChecksLetPass) {
  ScenarioResult scenario = samples::recovered();
  scenario.gaps[0].length = 5s;
  EXPECT_FALSE(has_in_order(render_html({.scenarios = {scenario}}), {"class=\"miss\""}));
  scenario.checks.push_back(
      {.id = "backoff", .status = Status::fail, .traits = CheckTraits{.waits = JudgedWaits::chosen}});
  EXPECT_EQ(values_after(render_html({.scenarios = {scenario}}), "class=\"miss\" x=\"").size(), 1);
}

TEST(HostileText, AddsNoTagOrAttributeToThePage) {
  const auto markup_of = [](std::string page) {
    std::erase_if(page, [](char symbol) { return symbol != '<' && symbol != '>' && symbol != '"'; });
    return page;
  };
  const std::string page = render_html(samples::everything_saying(samples::hostile_text()));
  EXPECT_TRUE(page == escape_controls_keeping_lines(page));
  EXPECT_TRUE(markup_of(page) == markup_of(render_html(samples::everything_saying(std::string(200, 'x')))));
}

TEST(Page, AThousandFailuresFitAndItSaysWhatIsLeftOut) {
  Results results = samples::suite();
  results.scenarios.resize(1000, samples::orphaned_booking());
  const std::string page = render_html(results);
  EXPECT_LT(page.size(), most_html_bytes);
  EXPECT_EQ(values_after(page, "<details class=\"scenario\" id=\"").size(), 1000);
  EXPECT_EQ(values_after(page, "<section class=\"problem ").size(), 999);
  EXPECT_TRUE(has_in_order(page, {"this page leaves out the timelines of "}));
  expect_every_link_to_land(page);
}

TEST(Page, AHundredThousandExchangesKeepTheirEvidence) {
  Results results{.scenarios = {samples::under_load(100'000)}};
  results.scenarios[0].checks.push_back(
      {.id = "breaker", .status = Status::fail, .run = 1, .exchanges = {30'000, 99'999}});
  const std::string page = render_html(results);
  EXPECT_LT(page.size(), 300'000);
  EXPECT_TRUE(has_in_order(page, {"requests over time", "show 150 of 100,000 requests", "-r1-x29999\"",
                                  "-r1-x30000\"", "-r1-x99999\""}));
  expect_every_link_to_land(page);
}

TEST(Page, ALongRunWithoutEvidenceIsShownWhereItsFaultsBegin) {
  EXPECT_TRUE(
      has_in_order(render_html({.scenarios = {samples::under_load(2000)}}), {"-r1-x500\"", "-r1-x501\""}));
}

TEST(Page, StaysWithinItsBoundWhateverItIsGiven) {
  Results results = samples::everything_saying(std::string(600, '"'));
  results.scenarios.resize(1500, results.scenarios[1]);
  results.changes->resize(1000, results.changes->front());
  Exploration& exploration = *results.exploration;
  exploration.findings.resize(500, exploration.findings.front());
  exploration.requests.resize(500, exploration.requests.front());
  exploration.faults.resize(100, exploration.faults.front());
  const std::string page = render_html(results);
  EXPECT_LT(page.size(), most_html_bytes);
  EXPECT_TRUE(has_in_order(page, {"800 more changes", "400 more findings, 300 more requests, 60 more faults",
                                  " and the details of ", " whole scenarios"}));
}

TEST(Template, EscapesValuesAndRefusesWhatIsMissing) {
  EXPECT_EQ(html::render("exchange_link.html", {{"anchor", "\"x"}, {"number", "<{{anchor}}"}}).text(),
            "<a href=\"#&quot;x\">#&lt;{{anchor}}</a>\n");
  EXPECT_EQ(html::render("exchange_link.html", {{"number", 10.0}}).text(), "<a>#10</a>\n");
  EXPECT_THROW(html::render("exchange_link.html", {}), std::logic_error);
  EXPECT_THROW(html::render("absent.html", {}), std::logic_error);
}

TEST(TimeAxis, KeepsOrderAndGivesMillisecondsRoomBesideMinutes) {
  html::TimeAxis axis;
  const auto last = axis.add(10min, 0);
  const auto second = axis.add(0ms, 2);
  const auto first = axis.add(0ms, 1);
  const auto soon = axis.add(2ms, 0);
  const auto later = axis.add(1min, 0);
  axis.keep_apart(first, second, 30);
  axis.keep_apart(second, soon, 40);
  axis.keep_apart(last, first, 500);
  axis.lay_out(600);
  EXPECT_NEAR(axis.width(), 600, 1);
  EXPECT_EQ(axis.x(second) - axis.x(first), 30);
  EXPECT_GT(axis.x(soon) - axis.x(second), 40);
  EXPECT_NEAR((axis.x(last) - axis.x(later)) / (axis.x(later) - axis.x(soon)), 3, 0.01);
  EXPECT_EQ(axis.ticks(50).size(), 4);
  EXPECT_EQ(axis.ticks(90).size(), 3);
}

}  // namespace
}  // namespace brownout
