#include "reports/terminal.hpp"

#include <gmock/gmock.h>

#include "reports/escaping.hpp"
#include "tests/reports/samples.hpp"

namespace brownout {
namespace {

constexpr TerminalStyle plain_style{.colour = false, .name_width = 28};

std::string row_of(const ScenarioResult& scenario, const TerminalStyle& style) {
  ToldNotes told;
  return render_scenario(scenario, style, told);
}

TEST(Terminal, ShowsTheVerdictsAndThenTheProblems) {
  EXPECT_EQ(row_of(samples::recovered(), plain_style) + row_of(samples::too_eager(), plain_style) +
                render_summary(samples::suite(), "brownout-report/index.html", plain_style),
            R"(PASS  two 503s, then fine           100   3 requests    3.0 s in 0.1 s
FAIL  rate limit with Retry-After    75   2 requests    0.3 s in 0.1 s  retry_after

1 problem to fix
 1. Fails the check retry_after (policy; GET /item on api)
    retry_after: retried after 0.2 s; the reply asked for 2 s
      0.041 s  GET /item  429  Retry-After: 2
      0.243 s  GET /item  200
    Fix: wait at least as long as Retry-After says, or give up.
    In: rate limit with Retry-After
    Again: brownout run scenarios/rate_limit.toml --seed 0

recovery 100   rollback -   timing 75   overall 87
Gate failed: 1 of 2 scenarios failed. Report: brownout-report/index.html
)");
}

TEST(Terminal, SaysWhyAScenarioWasNotJudged) {
  const Results results = samples::everything();
  EXPECT_EQ(render_explanation(results.scenarios[4]), R"(the subject could not start
Output (exit 127):
  | sh: book: not found
Again: brownout run scenarios/missing.toml --seed 0
)");
  EXPECT_EQ(row_of(results.scenarios[5], plain_style),
            R"(INCONCLUSIVE  two 503s, then fine     -   3 requests    3.0 s in 0.1 s
      fault 2 never fired
      Warning: GET /items matched no route
      Clock: real time, because the subject is linked statically
      Again: brownout run scenarios/blip.toml --seed 0
)");
}

TEST(Terminal, ANoteThatHoldsForManyScenariosIsPrintedOnce) {
  const ScenarioResult scenario = samples::everything().scenarios[5];
  ToldNotes told;
  EXPECT_THAT(render_scenario(scenario, plain_style, told), testing::HasSubstr("Clock: "));
  EXPECT_THAT(render_scenario(scenario, plain_style, told),
              testing::Not(testing::ContainsRegex("Clock: |Warning: ")));
}

TEST(Terminal, SummaryHasThePolicyTheFindingsAndTheChanges) {
  EXPECT_EQ(render_summary(samples::everything(), "", plain_style), R"(
Retry policy, as seen on the wire
  attempts     4
  backoff      exponential, from 1 s, factor 2
  waits        1 s, 2 s, 4 s
  jitter       none
  timeout      unknown
  Retry-After  honoured
  retries on   408, 429, 500, 503

To hold the client to it, put this in a scenario
  [expect]
  retry = { attempts = 4 }

Explored 2 requests to depth 2 in 40 runs, and pruned 3 that were like others. Stopped by --max-runs, with 7 known runs not tried, so the search is partial.
1 finding:
  1. the car was booked, its reply was lost, and it was never cancelled
     Faults: cars.book: lost reply
     Fails:  no_orphans (in 4 runs)
     File:   found/car.toml

Against the baseline
  regressed  rate limit with Retry-After: retry_after fails
  time       two 503s, then fine (scenarios/blip.toml): 2 s to 3 s

3 problems: 2 new, 1 known
 1. Could not run
    the subject could not start
    Output (exit 127):
      | sh: book: not found
    In: a subject that is missing
    Again: brownout run scenarios/missing.toml --seed 0

 2. Fails the check retry_after (new, and not run again; policy; GET /item on api)
    retry_after: retried after 0.2 s; the reply asked for 2 s
      0.041 s  GET /item  429  Retry-After: 2
      0.243 s  GET /item  200
    Fix: wait at least as long as Retry-After says, or give up.
    In: rate limit with Retry-After
    Again: brownout run scenarios/rate_limit.toml --seed 0

 3. Fails the check no_orphans (known from the baseline; critical defect; POST /rentals on cars)
    no_orphans: cars.book is live although its call failed
    Fix: undo a write of unknown fate too.
    In: the car's reply is lost

recovery 100   rollback -   timing 75   overall 87
Gate failed: 1 of 2 scenarios failed.
)");
}

TEST(Terminal, LongEvidenceAndOutputKeepTheirEnds) {
  ScenarioResult scenario = samples::under_load(1000);
  scenario.verdict = Verdict::fail;
  CheckResult& outcome = scenario.checks[0];
  outcome.status = Status::fail;
  outcome.traits = {.about_call = true};
  outcome.run = outcome.call = 1;
  for (int id = 1; id <= 1000; ++id) {
    outcome.exchanges.push_back(id);
    scenario.history.runs[0].calls[0].output += "line " + std::to_string(id) + "\n";
  }
  const std::string text = render_explanation(scenario);
  EXPECT_EQ(lines_of(text).size(), 20);
  for (const char* part : {"  0.250 s  GET", "… 992 more requests", "250.000 s  GET", "| line 1000\n"}) {
    EXPECT_THAT(text, testing::HasSubstr(part));
  }
}

TEST(Terminal, EvidenceNamesItsUpstreamAndIsNotRepeated) {
  ScenarioResult scenario = samples::orphaned_booking();
  scenario.checks[1].exchanges = {1, 2};
  scenario.checks.push_back(
      {.id = "effects", .status = Status::fail, .message = "1 is live", .run = 1, .exchanges = {1, 2}});
  EXPECT_EQ(render_explanation(scenario), R"(no_orphans: cars.book is live although its call failed
  0.030 s  POST flights/bookings  201  committed
  0.032 s  POST cars/rentals      hang  client left after 120 s, committed
Fix: undo a write of unknown fate too.
effects: 1 is live
Again: brownout run scenarios/lost_car.toml --seed 0
)");
}

TEST(Terminal, AnExchangeIsOneLine) {
  const auto exchanges = samples::orphaned_booking().history.runs[0].exchanges;
  EXPECT_EQ(render_exchange(exchanges[0]), "0.030 s  POST /bookings  201  committed");
  EXPECT_EQ(render_exchange(exchanges[1]),
            "0.032 s  POST /rentals  hang  client left after 120 s, committed");
  EXPECT_EQ(render_exchange(exchanges[2]), "120.035 s  DELETE /bookings/f1  204  undo");
}

TEST(Terminal, ColourOnlyAddsCodes) {
  std::string coloured = row_of(samples::too_eager(), {.colour = true, .name_width = 28});
  EXPECT_THAT(coloured, testing::StartsWith("\x1b[31mFAIL  \x1b[0mrate limit"));
  for (std::size_t at = 0; (at = coloured.find('\x1b')) != std::string::npos;) {
    coloured.erase(at, coloured.find('m', at) - at + 1);
  }
  EXPECT_EQ(coloured, row_of(samples::too_eager(), plain_style));
}

TEST(Text, SpellsOutWhatIsNotPlainText) {
  EXPECT_EQ(escape_controls("é\t\x1b[0m\xc2\x9b\n"), R"(é\t\x1b[0m\u009b\n)");
  EXPECT_EQ(escape_controls(std::string{'\xe2', '\x80', '\xae'}), "\\u202e");
  // Overlong, a surrogate, beyond the last character, and cut short.
  EXPECT_EQ(escape_controls("\xe0\x80\xaf \xed\xa0\x80 \xf4\x90\x80\x80 \xe2\x82"),
            R"(\xe0\x80\xaf \xed\xa0\x80 \xf4\x90\x80\x80 \xe2\x82)");
  EXPECT_EQ(escape_controls_keeping_lines("a\r\n\tb\rc 😀"), "a\n\tb\\rc 😀");
  EXPECT_EQ(escape_terminal("  ::error::x ##[group]"), R"(  :\:error::x #\#[group])");
  EXPECT_EQ(escape_markdown("a_b _c_ [x](http://y) <i>|"), R"(a_b \_c\_ \[x\](http\://y) &lt;i&gt;\|)");
  EXPECT_EQ(escape_workflow_property("a,b:c%\n"), "a%2Cb%3Ac%25\\n");
  EXPECT_EQ(clip("aéb", 2), "a…");
  EXPECT_EQ(clip_middle("abcdefgh", 4), "ab\n… 4 bytes left out …\ngh");
  EXPECT_EQ(columns_of("é日本"), 5);
}

}  // namespace
}  // namespace brownout
