#include "tests/harness/resilience/rig.hpp"

// What breakers count, and the limits that adapt.
namespace brownout::resilience::test {
namespace {

template <class Driver>
struct Limits : testing::Test, Rig {
  Result<int> go(const Policy& policy, const Script& script) { return call<Driver>(policy, script); }

  /// One letter for the breaker's state after each call: closed, open or half open.
  std::string states(const BreakerOptions& options, const Script& calls) {
    const Policy policy({.retry = exact(1), .breaker = std::make_shared<Breaker>(options)});
    std::string letters;
    for (const Move& move : calls) {
      if (letters.ends_with('o')) clock.advance(options.cooldown);
      EXPECT_EQ(go(policy, {move}).ok(), !move.error);
      letters += "coh"[static_cast<int>(policy.options().breaker->state())];
    }
    return letters;
  }
};
TYPED_TEST_SUITE(Limits, Drivers, DriverName);

std::shared_ptr<Breaker> touchy_breaker() { return std::make_shared<Breaker>(BreakerOptions{.after = 1}); }

TYPED_TEST(Limits, ACallersDeadlineOpensNoBreakerButAPolicysDoes) {
  const Policy policy({.deadline = 10s, .breaker = touchy_breaker()});
  this->context.deadline = Moment(1s);
  EXPECT_EQ(this->go(policy, {{{}, 1h}}).error().type, "deadline");
  EXPECT_EQ(policy.options().breaker->state(), BreakerState::closed);
  this->context.deadline = Moment(1h);
  EXPECT_EQ(this->go(policy, {{{}, 1h}}).error().type, "deadline");
  EXPECT_EQ(policy.options().breaker->state(), BreakerState::open);
}

TYPED_TEST(Limits, AFailureCountsAlthoughItsRetryWasRefused) {
  const auto limiter = std::make_shared<RateLimiter>(RateLimiterOptions{1, 1h, 1, 0s});
  const Policy first({.breaker = touchy_breaker(), .rate_limiter = limiter});
  EXPECT_EQ(this->go(first, {{busy()}}).error().type, "rate_limited");
  EXPECT_EQ(first.options().breaker->state(), BreakerState::open);
  const Policy second({.breaker = touchy_breaker(), .rate_limiter = limiter});
  EXPECT_EQ(this->go(second, {{busy()}}).error().attempts, 0);
  EXPECT_EQ(second.options().breaker->state(), BreakerState::closed);
}

TYPED_TEST(Limits, ABreakerCountsOverItsLastCallsHoweverOld) {
  const BreakerOptions last_four{.rate = FailureRate{.ratio = 0.5, .min_calls = 4, .calls = 4}};
  EXPECT_EQ(this->states(last_four, {{busy()}, {}, {}, {}, {busy()}, {busy(), 1h}}), "ccccco");
}

TYPED_TEST(Limits, ABreakerOpensOnSlowSuccessesAndASlowProbe) {
  const BreakerOptions slow{.rate = FailureRate{.min_calls = 4, .calls = 4}, .slow = SlowCalls{.after = 2s}};
  EXPECT_EQ(this->states(slow, {{{}, 2s}, {{}, 1s}, {}, {{}, 3s}, {{}, 3s}, {}}), "cccooc");
}

TYPED_TEST(Limits, ARejectionShowsThatTheOtherSideIsWell) {
  const Move missing{http_error(404)};
  EXPECT_EQ(this->states({.after = 2}, {{busy()}, missing, {busy()}, {busy()}, missing}), "cccoc");
  const BreakerOptions half{.rate = FailureRate{.min_calls = 2}};
  EXPECT_EQ(this->states(half, {missing, missing, missing, {busy()}, {busy()}, {busy()}}), "ccccco");
  EXPECT_EQ(this->states({.after = 2}, {{busy()}, {Error::permanent("certificate", "")}, {busy()}}), "cco");
}

TYPED_TEST(Limits, ABreakerMayNeedSeveralSuccessesToClose) {
  EXPECT_EQ(this->states({.after = 1, .successes = 2}, {{busy()}, {}, {busy()}, {}, {}}), "ohohc");
}

TYPED_TEST(Limits, ABreakerOpenedByHandStaysOpen) {
  const Policy policy({.breaker = touchy_breaker()});
  policy.options().breaker->open();
  this->clock.advance(1000h);
  EXPECT_EQ(this->go(policy, {{}}).error().type, "circuit_open");
  policy.options().breaker->close();
  EXPECT_TRUE(this->go(policy, {{}}));
}

TYPED_TEST(Limits, ARetryTakesAPredicateAndADelay) {
  const auto delay = [](int n, const Error&) { return n == 0 ? std::optional<Duration>(7s) : std::nullopt; };
  const Policy policy({.retry = {.attempts = 5,
                                 .jitter = Jitter::none(),
                                 .when = [](const Error& error) { return error.status == 401; },
                                 .delay = delay}});
  EXPECT_EQ(this->go(policy, {{denied()}, {denied()}, {busy()}}).error().status, 503);
  EXPECT_THAT(this->starts, ElementsAre(0, 7, 9));
  const Policy broken({.retry = {.when = [](const Error&) -> bool { throw std::range_error("bug"); }}});
  EXPECT_EQ(describe(this->go(broken, {{busy()}}).error()), "HTTP 503; also bug");
}

TYPED_TEST(Limits, AThrottleShedsMostCallsInAnOutageAndNoneAfterIt) {
  const Policy policy({.retry = exact(1), .throttle = std::make_shared<Throttle>()});
  for (int call = 0; call < 200; ++call) EXPECT_FALSE(this->go(policy, {{busy()}}));
  EXPECT_THAT(this->starts.size(), testing::AllOf(testing::Gt(10U), testing::Lt(50U)));
  this->clock.advance(1min);
  for (int call = 0; call < 50; ++call) EXPECT_TRUE(this->go(policy, {{}}));
}

TYPED_TEST(Limits, ARegistryCountsAcrossAChangeOfPolicy) {
  PolicyRegistry registry;
  registry.set({.name = "a\"\n"});
  EXPECT_TRUE(this->go(registry.at("a\"\n"), {{busy()}, {}}));
  registry.set({.name = "a\"\n", .retry = exact(1), .timeout = 1s, .breaker = touchy_breaker()});
  for (int call = 0; call < 2; ++call) EXPECT_FALSE(this->go(registry.at("a\"\n"), {{{}, 1h}}));
  const std::string text = prometheus_text(registry.all());
  for (const char* line :
       {"# TYPE resilience_attempts_total counter\nresilience_attempts_total{policy=\"a\\\"\\n\"} 3\n",
        "\"succeeded\"} 1\n", "\"failed\"} 1\n", "\"refused\"} 1\n", "\"cancelled\"} 0\n"}) {
    EXPECT_THAT(text, HasSubstr(line));
  }
  const Counters& counters = *registry.at("a\"\n").options().counters;
  EXPECT_TRUE(counters.retries == 1 && counters.timeouts == 1 && counters.breaker_openings == 1);
  EXPECT_THAT([&] { registry.at("b"); }, testing::ThrowsMessage<std::out_of_range>(HasSubstr("\"b\"")));
}

struct Crowd : testing::Test, Rig {
  /// Starts that many calls at once, and says how many attempts they made.
  std::size_t attempts_of(int calls, const Policy& policy, const Script& script) {
    starts.clear();
    std::vector<std::optional<Result<int>>> results(calls);
    for (auto& result : results)
      asio::co_spawn(io, keep(task(policy, script), result), [](const std::exception_ptr&) {});
    drain();
    return starts.size();
  }
};

TEST_F(Crowd, NoCallThatWaitedIsSentWhileTheBreakerIsOpen) {
  const auto bulkhead = std::make_shared<Bulkhead>(BulkheadOptions{.limit = 1, .queue = 50});
  EXPECT_EQ(attempts_of(20, Policy({.retry = exact(1), .bulkhead = bulkhead}), {{busy(), 1s}}), 20U);
  EXPECT_EQ(attempts_of(20, Policy({.retry = exact(1), .breaker = touchy_breaker(), .bulkhead = bulkhead}),
                        {{busy(), 1s}}),
            1U);
  const auto limiter = std::make_shared<RateLimiter>();
  EXPECT_EQ(attempts_of(20, Policy({.retry = exact(1), .breaker = touchy_breaker(), .rate_limiter = limiter}),
                        {{busy()}}),
            1U);
  EXPECT_EQ(attempts_of(20, Policy({.retry = {.attempts = 2}, .breaker = touchy_breaker()}), {{busy()}}),
            21U);
}

TEST_F(Crowd, AnAdaptiveBulkheadGrowsWhileHealthyAndShrinksOnceForEachOverload) {
  const auto bulkhead = std::make_shared<Bulkhead>(
      BulkheadOptions{.limit = 4,
                      .queue = 100,
                      .max_wait = 1h,
                      .adaptive = AdaptiveLimit{.least = 2, .most = 8, .backoff = 0.5}});
  const Policy policy({.retry = exact(1), .bulkhead = bulkhead});
  const auto limit_after = [&](int calls, const Move& move) {
    EXPECT_EQ(attempts_of(calls, policy, {move}), static_cast<std::size_t>(calls));
    return bulkhead->limit();
  };
  for (int call = 0; call < 10; ++call) EXPECT_EQ(limit_after(1, {{}, 1s}), 4) << "places that are not used";
  EXPECT_EQ(limit_after(100, {{}, 1s}), 8);
  EXPECT_EQ(limit_after(8, {{}, 3s}), 4);
  EXPECT_EQ(limit_after(20, {busy(), 1s}), 2);
}

TEST(ToolExecutor, GivesAToolBeyondItsBoundABreakerToo) {
  Rig rig;
  ToolExecutor tools({.policy = {.retry = exact(1)}, .breaker = {.after = 1}, .most_tools = 2});
  for (const char* name : {"a", "b", "c", "d", "real"})
    EXPECT_EQ(tools.run(name, read(busy), rig.context).error().status, 503);
  EXPECT_EQ(tools.run("real", read(busy), rig.context).error().type, "circuit_open");
  EXPECT_EQ(std::pair(tools.state("real"), tools.state("c")),
            std::pair(BreakerState::open, BreakerState::closed));
}

}  // namespace
}  // namespace brownout::resilience::test
