#include "harness/policy/inference.hpp"

#include <functional>

#include <gmock/gmock.h>

#include "core/base/random.hpp"
#include "harness/checks/judge.hpp"
#include "harness/scenario/load.hpp"
#include "tests/harness/checks/play.hpp"

namespace brownout {
namespace {

/// Twelve clients in an endless outage. Each wait, in seconds, is multiplied by a draw from [low, 1].
History outage_with(const std::vector<double>& waits, double low = 1, std::uint64_t seed = 0,
                    CallEnding ending = CallEnding::finished) {
  Random random(seed);
  History history{.allowance = 100ms};
  for (int client = 0; client < 12; ++client) {
    Run& run = history.runs.emplace_back(Run{.calls = {{.ending = ending}}});
    Duration now{};
    for (std::size_t i = 0; i <= waits.size(); ++i) {
      run.exchanges.push_back(
          {.id = static_cast<int>(i) + 1, .call = 1, .chain = 1, .start = now, .end = now, .failed = true});
      if (i < waits.size())
        now +=
            from_seconds(waits[i] * (low + (1 - low) * random.fraction()) + 0.002 + 0.01 * random.fraction());
    }
  }
  return history;
}

TEST(Inference, NamesTheCurve) {
  const auto capped = infer_schedule(outage_with({1, 2, 4, 8, 10, 10}));
  EXPECT_EQ(std::tie(capped.attempts, capped.curve, capped.base, capped.factor, capped.cap, capped.jitter),
            std::tuple(7, Curve::exponential, 1s, 2.0, 10s, Jitter::none));
  EXPECT_EQ(capped.expect_block, R"(attempts = 7, base = "1s", factor = 2, max = "10s", jitter = "none")");
  EXPECT_EQ(infer_schedule(outage_with({0.2, 0.3, 0.45, 0.675})).factor, 1.5);
  EXPECT_EQ(infer_schedule(outage_with({1, 2, 3, 4})).curve, Curve::linear);
  EXPECT_EQ(infer_schedule(outage_with({0.5, 0.5, 0.5})).curve, Curve::constant);
  EXPECT_EQ(infer_schedule(outage_with({0, 1, 2, 4})).curve, Curve::exponential);
  EXPECT_EQ(infer_schedule(outage_with({0, 1, 2, 4})).base, 1s);
  EXPECT_LT(infer_schedule(outage_with({0.02, 0.04, 0.08, 0.16, 0.32})).base.value(), 25ms);
  EXPECT_EQ(infer_schedule(outage_with({0, 0, 0})).curve, Curve::none);
  EXPECT_EQ(infer_schedule(outage_with({})).curve, Curve::none);
}

TEST(Inference, SaysUnknownWhereTheEvidenceIsThin) {
  EXPECT_EQ(infer_schedule(outage_with({1})).curve, Curve::unknown);
  EXPECT_EQ(infer_schedule(outage_with({1, 2})).curve, Curve::unknown);
  EXPECT_EQ(infer_schedule(outage_with({1, 7, 3, 20})).curve, Curve::unknown);
  EXPECT_FALSE(infer_schedule(outage_with({1, 1}, 1, 0, CallEnding::time_limit)).attempts_exact);
}

TEST(Inference, TellsJitterThatIsAddedFromFullJitter) {
  int named = 0;
  for (std::uint64_t seed = 0; seed < 25; ++seed) {
    History history = outage_with({0.1, 0.2, 0.4, 0.8, 1.6, 3.2, 6.4}, 1, seed);
    Random random(seed + 100);
    for (auto& run : history.runs) {
      Duration added{};
      for (auto& exchange : run.exchanges)
        exchange.end = exchange.start += added += from_seconds(random.fraction());
    }
    const auto policy = infer_schedule(history);
    ASSERT_EQ(policy.jitter, Jitter::partial) << seed;
    ASSERT_EQ(policy.expect_block, R"(attempts = 8, jitter = "some")") << seed;
    if (policy.curve == Curve::unknown) continue;
    ASSERT_EQ(policy.curve, Curve::exponential) << seed;
    ASSERT_NEAR(to_seconds(policy.base.value()), 0.1, 0.03) << seed;
    ++named;
  }
  EXPECT_GE(named, 20);
}

TEST(Inference, NamesAJitteredCurveEveryTimeWithTheRunsThatItAsksFor) {
  for (const auto& [waits, low, curve] : {std::tuple{std::vector{0.5, 1.0, 2.0}, 0.5, Curve::exponential},
                                          {{1, 2, 4}, 0, Curve::exponential},
                                          {{0.025, 0.05, 0.1}, 0, Curve::exponential},
                                          {{1, 2, 4, 8, 10, 10}, 0.5, Curve::exponential},
                                          {{1, 2, 3}, 0.5, Curve::linear},
                                          {{1, 1, 1}, 0.5, Curve::constant}}) {
    for (std::uint64_t seed = 0; seed < 60; ++seed) {
      History history = outage_with(waits, low, seed);
      while (history.runs.size() < 60 && schedule_is_unclear(history))
        std::ranges::move(outage_with(waits, low, mix(seed, history.runs.size())).runs,
                          std::back_inserter(history.runs));
      ASSERT_EQ(name_of(infer_schedule(history).curve), name_of(curve))
          << waits.back() << " " << low << " " << seed << ", after " << history.runs.size()
          << " runs with jitter " << name_of(infer_schedule(history).jitter);
    }
  }
}

TEST(Inference, SeesOneLoopInsideAnother) {
  EXPECT_THAT(infer_schedule(outage_with({0.5, 1, 5, 0.5, 1})).nested, testing::ElementsAre(2, 3));
  EXPECT_THAT(infer_schedule(outage_with({0.5, 1, 0, 0.5, 1, 0, 0.5, 1}, 0.75)).nested,
              testing::ElementsAre(3, 3));
  EXPECT_THAT(infer_schedule(outage_with({1, 1, 1, 1, 1})).nested, testing::IsEmpty());
}

TEST(Inference, NamesTheJitterAndWritesABlockThatLaterRunsKeepTo) {
  const std::vector waits{1.0, 2.0, 4.0};
  for (const auto& [low, kind] :
       {std::pair{0.0, Jitter::full}, {0.5, Jitter::partial}, {0.75, Jitter::partial}, {1.0, Jitter::none}}) {
    for (std::uint64_t seed = 0; seed < 25; ++seed) {
      const auto policy = infer_schedule(outage_with(waits, low, seed));
      ASSERT_EQ(policy.jitter, kind) << seed;
      ASSERT_THAT(policy.nested, testing::IsEmpty()) << seed;
      ASSERT_THAT(policy.curve, testing::AnyOf(Curve::exponential, Curve::unknown)) << low << " " << seed;
      ScenarioResult later{.history = outage_with(waits, low, seed + 100)};
      judge(later, load_scenario(
                       {"kept.toml", "expect = { outcome = 'any', retry = { " + policy.expect_block + " } }"})
                       .expect);
      ASSERT_EQ(failed_in(later), "") << policy.expect_block;
    }
  }
}

}  // namespace
}  // namespace brownout
