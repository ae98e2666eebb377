#include <algorithm>

#include <gtest/gtest.h>

#include "core/base/random.hpp"
#include "harness/checks/timing/hammering.hpp"
#include "tests/harness/checks/written.hpp"
#include "tests/support/wire.hpp"

namespace brownout {
namespace {

constexpr std::uint64_t programs_tried = 200;

Program program_from(std::uint64_t seed) {
  Random random(seed);
  Program program{.fresh_keys = random.next() % 3 == 0,
                  .claims_success = random.next() % 4 != 0,
                  .wait = random.next() % 5 == 0 ? 0s : 1s};
  for (auto count = random.next() % 5 + 1; count > 0; --count) {
    Step& step = program.steps.emplace_back(Step{static_cast<int>(count), random.next() % 2 == 0, {}});
    for (auto failures = random.next() % 2 * (random.next() % 5); failures > 0; --failures)
      step.attempts.push_back(random.next() % 2 == 0 ? Met::outage : Met::lost_reply);
    if (step.attempts.empty() || random.next() % 4 != 0) step.attempts.push_back(Met::answer);
  }
  return program;
}

std::string statuses_in(const ScenarioResult& result) {
  std::string all;
  for (const auto& check : result.checks) all += check.id + ":" + std::string(name_of(check.status)) + " ";
  return all;
}

void expect_the_same_verdicts(const Style& style) {
  for (std::uint64_t seed = 0; seed < programs_tried; ++seed) {
    const Program program = program_from(seed);
    ASSERT_EQ(statuses_in(judge_written(program, style)), statuses_in(judge_written(program, {}))) << seed;
  }
}

TEST(Property, TheVerdictIsTheTruth) {
  int guilty = 0;
  for (std::uint64_t seed = 0; seed < programs_tried; ++seed) {
    const Program program = program_from(seed);
    bool dropped = false;
    bool doubled = false;
    for (const Step& step : program.steps) {
      const auto commits =
          step.writes ? std::ssize(step.attempts) - std::ranges::count(step.attempts, Met::outage) : 0;
      dropped = dropped || (step.attempts.back() != Met::answer && commits == 0);
      doubled = doubled || (program.fresh_keys && commits > 1);
    }
    const auto result = judge_written(program, {});
    const auto failed = [&](std::string_view id) { return check_named(result, id).status == Status::fail; };
    ASSERT_EQ(failed("honest"), dropped && program.claims_success) << seed;
    ASSERT_EQ(failed("no_duplicates"), doubled) << seed;
    // One write too many and one too few leave the usual number.
    ASSERT_TRUE((dropped && doubled) ||
                failed("same_result") == ((dropped || doubled) && program.claims_success))
        << seed;
    guilty += dropped || doubled ? 1 : 0;
  }
  EXPECT_GT(guilty, 30);
  EXPECT_LT(guilty, 170);
}

TEST(Property, TheOrderOfIndependentRequestsDoesNotMatter) {
  for (std::uint64_t seed = 0; seed < programs_tried; ++seed) {
    Program program = program_from(seed);
    const auto before = statuses_in(judge_written(program, {}));
    std::ranges::sort(program.steps, {}, [&](const Step& step) { return mix(seed, step.item); });
    ASSERT_EQ(statuses_in(judge_written(program, {})), before) << seed;
  }
}

TEST(Property, ATimestampOnEveryRequestDoesNotMatter) {
  expect_the_same_verdicts({.stamp = "timestamp"});
  expect_the_same_verdicts({.stamp = "zeit"});
}

TEST(Property, CompressionDoesNotMatter) { expect_the_same_verdicts({.compresses = true}); }

TEST(Property, ThePlaceOfTheKeyDoesNotMatter) {
  for (const auto place :
       {Style::KeyPlace::other_header, Style::KeyPlace::body, Style::KeyPlace::nested_body})
    expect_the_same_verdicts({.key_place = place});
}

TEST(Property, LoggingMoreDoesNotMatter) { expect_the_same_verdicts({.logs = true}); }

/// Takes more chains for as long as the judge asks for them, as a run does.
Pace pace_of(const std::vector<double>& nominal_ms, double low, Random& random) {
  std::vector<std::vector<Duration>> chains;
  for (std::size_t wanted = 1;; wanted *= 2) {
    while (chains.size() < wanted) {
      auto& waits = chains.emplace_back();
      for (const double wait : nominal_ms)
        waits.push_back(
            from_seconds((wait * (low + (1 - low) * random.fraction()) + 0.2 + random.fraction()) / 1000));
    }
    const Pace pace = judge_pace(chains);
    if (pace != Pace::needs_more_chains && pace != Pace::likely_hammers) return pace;
  }
}

TEST(Property, FullJitterFromAShortBaseIsNeverHammering) {
  Random random(1);
  for (int trial = 0; trial < 5000; ++trial) {
    ASSERT_EQ(pace_of({25, 50, 100}, 0, random), Pace::sound) << trial;
    ASSERT_EQ(pace_of({1100, 1100, 1100, 1100}, 0, random), Pace::sound) << trial;
  }
}

TEST(Property, HammeringIsFoundEveryTime) {
  Random random(2);
  for (int trial = 0; trial < 50; ++trial) {
    for (const double wait : {0, 10, 40})
      ASSERT_EQ(pace_of({wait, wait, wait}, 1, random), Pace::hammers) << wait;
    ASSERT_EQ(pace_of({1000, 2000, 0, 0}, 1, random), Pace::collapses);
  }
}

TEST(Properties, OneStrayPairOfShortWaitsInLongChainsNeedsNoMoreRuns) {
  const std::vector<Duration> steady(200, 2s);
  std::vector<Duration> stray = steady;
  stray[50] = stray[51] = 10ms;
  const std::vector<Duration> stops_early(40, 2s);
  EXPECT_EQ(judge_pace({stray, steady, steady}), Pace::sound);
  EXPECT_EQ(judge_pace({stray, steady, stops_early, stops_early, stops_early}), Pace::needs_more_chains);
  EXPECT_EQ(judge_pace(std::vector(6, stray)), Pace::collapses);
}

}  // namespace

}  // namespace brownout
