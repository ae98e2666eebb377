#include <gmock/gmock.h>

#include "core/base/random.hpp"
#include "harness/checks/judge.hpp"
#include "tests/harness/checks/play.hpp"

namespace brownout {
namespace {

std::vector<Move> retries_after(const std::vector<Duration>& waits) {
  std::vector<Move> moves{get};
  for (const auto wait : waits) moves.insert(moves.end(), {wait, get});
  return moves;
}

std::string_view backoff_of(const std::string& retry, const std::vector<Duration>& waits,
                            const std::string& before = "") {
  return status("backoff", "fault = [" + before + "{ kind = 'status' }]\nexpect.retry = { " + retry + " }",
                retries_after(waits));
}

TEST(Backoff, HoldsEachGapToItsPlaceInTheSchedule) {
  const auto* exact = "base = '1s', factor = 2, max = '5s', jitter = 'none'";
  EXPECT_EQ(backoff_of(exact, {1s, 2s, 4s, 5s, 5s}), "pass");
  EXPECT_EQ(backoff_of(exact, {1s, 2s, 4s, 8s}), "fail");
  EXPECT_EQ(backoff_of(exact, {1s, 1999ms}), "fail");
  EXPECT_EQ(backoff_of(exact, {}), "skip");
  const auto* equal = "base = '1s', factor = 2, jitter = 'equal'";
  EXPECT_EQ(backoff_of(equal, {500ms, 2s, 3s}), "pass");
  EXPECT_EQ(backoff_of(equal, {1s, 1s, 1s}), "fail");
  const auto* decorrelated = "base = '1s', max = '20s', jitter = 'decorrelated'";
  EXPECT_EQ(backoff_of(decorrelated, {3s, 9s, 20s, 1s, 3s}), "pass");
  EXPECT_EQ(backoff_of(decorrelated, {3s, 1s, 4s}), "fail");
}

TEST(Backoff, AWaitForACpuExplainsALongGapAndNoShortOne) {
  const auto when_held_up = [](Duration wait) {
    ScenarioResult result{.history = play("fault.kind = 'status'", retries_after({wait})).history};
    result.history.runs[0].cpu_wait = 2s;
    judge(result, {.policy = {{.base = 1s, .factor = 1, .jitter = ExpectedJitter{.low = 1}}}});
    return name_of(check_named(result, "backoff").status);
  };
  EXPECT_EQ(when_held_up(2s), "inconclusive");
  EXPECT_EQ(when_held_up(1ms), "fail");
}

TEST(Backoff, DoesNotJudgeWhatIsLeftOut) {
  EXPECT_EQ(backoff_of("base = '1s', jitter = 'none'", {1s, 1s, 7s}), "pass");
  EXPECT_EQ(backoff_of("base = '1s', jitter = 'none'", {2s}), "fail");
  EXPECT_EQ(backoff_of("base = '40s', factor = 2, jitter = 'none'", {40s, 60s}), "pass");
  EXPECT_EQ(backoff_of("base = '40s', factor = 2, jitter = 'none'", {40s, 80s}), "pass");
}

TEST(Backoff, WithNoScheduleOnlyHammeringFails) {
  EXPECT_EQ(backoff_of("", {0s, 0s}), "pass");
  EXPECT_EQ(backoff_of("", {0s, 0s, 0s}), "fail");
  EXPECT_EQ(backoff_of("", std::vector<Duration>(30, 10ms)), "fail");
  EXPECT_EQ(backoff_of("", {1s, 2s, 0s, 0s}), "fail");
  // One chain is too few to tell growth from a busy machine.
  EXPECT_EQ(backoff_of("", {0s, 0s, 149ms}), "skip");
  EXPECT_EQ(backoff_of("", {0s, 0s, 150ms}), "pass");
}

TEST(Backoff, OneQuickChainAmongSlowerOnesIsChance) {
  const auto then = [](Duration wait) {
    auto moves = retries_after({10ms, 20ms, 30ms});
    moves.emplace_back(fails);
    for (const Move& move : retries_after({wait, wait, wait})) moves.push_back(move);
    return status("backoff", "fault.kind = 'status'", moves);
  };
  EXPECT_EQ(then(200ms), "pass");
  EXPECT_EQ(then(60ms), "skip");
}

TEST(Backoff, AHintMayOrMayNotAdvanceTheSchedule) {
  const auto after_hint = [](Duration wait) {
    return backoff_of("base = '1s', factor = 2, jitter = 'none'", {9s, wait},
                      "{ kind = 'status', retry_after = '9s', first = 1 }, ");
  };
  EXPECT_EQ(after_hint(1s), "pass");
  EXPECT_EQ(after_hint(2s), "pass");
  EXPECT_EQ(after_hint(1500ms), "fail");
  EXPECT_EQ(after_hint(4s), "fail");
}

TEST(Backoff, AReplyThatTheClientRejectedMayHaveAdvancedTheSchedule) {
  const auto waiting = [](Duration wait) {
    const Send ask{get, keyed("k", "")};
    return status(
        "backoff",
        "fault = { kind = 'status', nth = 2 }\nexpect.retry = { base = '1s', factor = 2, jitter = 'none' }",
        {ask, 1s, ask, wait, ask});
  };
  EXPECT_EQ(waiting(1s), "pass");
  EXPECT_EQ(waiting(2s), "pass");
  EXPECT_EQ(waiting(4s), "fail");
}

TEST(Backoff, RunsFromTheEndOfAnAttempt) {
  const Send impatient{get, {.patience = 10s}};
  EXPECT_EQ(status("backoff", "fault.kind = 'hang'\nexpect.retry = { base = '1s', jitter = 'none' }",
                   {impatient, 1s, impatient}),
            "pass");
}

TEST(Backoff, IsInconclusiveWhereARefusalHidAttempts) {
  EXPECT_EQ(status("backoff",
                   "fault = [{ kind = 'refuse', until = '1s' }, { kind = 'status' }]\nexpect.retry = { base "
                   "= '1s', factor = 2, jitter = 'none' }",
                   retries_after({1s, 2s})),
            "inconclusive");
}

TEST(Backoff, EachUpstreamMayHaveItsOwn) {
  const auto toml = std::string(travel) +
                    "fault.kind = 'status'\nexpect.retry = { base = '1s', jitter = 'none' "
                    "}\nexpect.on.cars.retry = { base = '5s', jitter = 'none' }";
  EXPECT_EQ(status("backoff", toml, {"shop POST /b", 1s, "shop POST /b", "cars POST /b", 5s, "cars POST /b"}),
            "pass");
  EXPECT_EQ(status("backoff", toml, {"cars POST /b", 1s, "cars POST /b"}), "fail");
}

TEST(Timing, TheStacksOwnRepeatCountsForNothing) {
  const auto judged = [](bool reused) {
    Wire wire(
        "fault = [{ kind = 'reset', nth = 2 }]\nexpect.retry = { attempts = 1, base = '1s', jitter = 'none' "
        "}");
    const std::string request = "GET /a HTTP/1.1\r\n\r\n";
    if (!reused) wire.send("GET /first");
    wire.send_raw(std::vector(reused ? 2 : 1, request));
    wire.send(get);
    return failed_in(wire.judge());
  };
  EXPECT_EQ(judged(true), "");
  EXPECT_EQ(judged(false), "backoff attempt_limit");
}

TEST(RetryAfter, MayBeWaitedOutOrGivenUpOn) {
  const auto* toml = "fault = { kind = 'status', status = 429, headers = { Retry-After = 2 } }";
  EXPECT_EQ(status("retry_after", toml, retries_after({2s, 1min})), "pass");
  EXPECT_EQ(status("retry_after", toml, {get, fails}), "skip");
  EXPECT_EQ(check_named(play(toml, retries_after({2s, 200ms})), "retry_after").message,
            "retried after 0.2 s; the reply asked for 2 s");
}

TEST(RetryAfter, BindsEvenIfItWentToAHedge) {
  Wire wire("fault = [{ kind = 'hang', first = 1 }, { kind = 'status', retry_after = '30s', first = 2 }]");
  wire.send_aside(get, {.patience = 3s});
  wire.wait(1s);
  wire.send(get);
  wire.wait(3s);
  wire.send(get);
  EXPECT_EQ(failed_in(wire.judge()), "retry_after");
}

TEST(AttemptLimit, IncludesTheFirst) {
  const auto* toml = "fault.kind = 'status'\nexpect.retry.attempts = 3";
  EXPECT_EQ(status("attempt_limit", toml, retries_after({1s, 1s})), "pass");
  EXPECT_EQ(status("attempt_limit", toml, retries_after({1s, 1s, 1s})), "fail");
}

TEST(AttemptTimeout, RunsToTheLastByte) {
  const auto* toml = "fault = { kind = 'drip', over = '9s' }\nexpect.timeout = '2s'";
  EXPECT_EQ(status("attempt_timeout", toml, {Send{get, {.patience = 2s}}}), "pass");
  EXPECT_EQ(status("attempt_timeout", toml, {get}), "fail");
}

/// Chains of two retries as a real machine would measure them: late by a few milliseconds, now and then by
/// many.
Status jitter_of(const ExpectedRetry& declared, int chains, double low, std::uint64_t seed) {
  Random random(seed);
  ScenarioResult result{.history = {.allowance = 100ms}};
  for (int chain = 0; chain < chains; ++chain) {
    auto& exchanges = result.history.runs.emplace_back().exchanges;
    Duration now{};
    for (int attempt = 1; attempt <= 3; ++attempt) {
      exchanges.push_back({.id = attempt, .chain = 1, .start = now, .end = now, .failed = true});
      const double noise = random.fraction() < 0.03 ? 0.09 : 0.012;
      now += from_seconds(0.4 * attempt * (low + (1 - low) * random.fraction()) + noise * random.fraction());
    }
  }
  judge(result, {.policy = {declared}});
  return check_named(result, "jitter").status;
}

TEST(Jitter, IsToldFromTimerNoise) {
  const ExpectedRetry equal{.base = 400ms, .factor = 2, .jitter = ExpectedJitter{.low = 0.5}};
  const ExpectedRetry some{.jitter = ExpectedJitter{ExpectedJitter::Kind::some}};
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    ASSERT_EQ(jitter_of(equal, 12, 1, seed), Status::fail) << seed;
    ASSERT_EQ(jitter_of(equal, 12, 0.5, seed), Status::pass) << seed;
    ASSERT_NE(jitter_of(equal, 8, 0.5, seed), Status::fail) << seed;
    ASSERT_NE(jitter_of(some, 12, 0.75, seed), Status::fail) << seed;
  }
  EXPECT_EQ(jitter_of(some, 12, 1, 0), Status::fail);
  EXPECT_EQ(jitter_of(equal, 7, 1, 0), Status::skip);
  EXPECT_EQ(jitter_of({.base = 400ms, .factor = 2, .jitter = ExpectedJitter{.high = 1.1}}, 12, 1, 0),
            Status::skip);
}

TEST(RetryAfter, AResetHeaderIsAHintOnlyWithNothingRemaining) {
  const auto after = [](const std::string& remaining, Duration wait) {
    return status(
        "retry_after",
        "fault = { kind = 'status', status = 429, headers = { RateLimit-Reset = 9, RateLimit-Remaining = " +
            remaining + " } }",
        retries_after({wait}));
  };
  EXPECT_EQ(after("0", 9s), "pass");
  EXPECT_EQ(after("0", 1s), "fail");
  EXPECT_EQ(after("5", 1s), "skip");
}

TEST(Backoff, AHintOfNoTimeDoesNotAllowHammering) {
  const auto* at_once = "{ kind = 'status', headers.Retry-After = 0 }, ";
  EXPECT_EQ(backoff_of("", {0s, 0s, 0s}, at_once), "fail");
  EXPECT_EQ(backoff_of("", {1s, 2s, 4s}, at_once), "pass");
}

}  // namespace
}  // namespace brownout
