#include "tests/harness/resilience/rig.hpp"

namespace brownout::resilience::test {
namespace {

/// Every test here runs under both drivers.
template <class Driver>
struct Policies : testing::Test, Rig {
  Result<int> go(const Policy& policy, const Script& script) { return call<Driver>(policy, script); }
};
TYPED_TEST_SUITE(Policies, Drivers, DriverName);

TYPED_TEST(Policies, BackoffDoublesUpToItsCapThenGivesTheLastError) {
  const Error error = this->go(Policy({.name = "api", .retry = exact(8)}), {{busy()}}).error();
  EXPECT_THAT(this->starts, ElementsAre(0, 1, 3, 7, 15, 31, 63, 123));
  EXPECT_EQ(describe(error), "api: HTTP 503 (after 8 attempts)");
  EXPECT_EQ(this->seconds(), 123) << "no wait follows the last attempt";
}

TYPED_TEST(Policies, AWaitRunsFromTheEndOfTheAttempt) {
  EXPECT_EQ(this->go(Policy({.retry = exact(3)}), {{lost(), 5s}, {}}).value(), 2);
  EXPECT_THAT(this->starts, ElementsAre(0, 6));
  EXPECT_THAT(this->actions("attempt"), ElementsAre("started", "failed", "started", "succeeded"));
}

TYPED_TEST(Policies, RetriesOnlyWhatIsCovered) {
  EXPECT_EQ(this->go(Policy(), {{denied()}, {}}).error().status, 401);
  const Policy listed({.retry = {.on = {"401", "connection"}}});
  EXPECT_EQ(this->go(listed, {{denied()}, {lost()}, {}}).value(), 3);
  EXPECT_EQ(this->go(listed, {{busy()}, {}}).error().attempts, 1);
}

TYPED_TEST(Policies, AHintIsObeyedOrTheCallGivenUp) {
  const Policy policy({.retry = exact(3), .deadline = 20min});
  EXPECT_TRUE(this->go(policy, {{Error::throttled("", 90s)}, {Error::throttled("", 1s)}, {}}));
  EXPECT_THAT(this->starts, ElementsAre(0, 90, 92)) << "past the cap; and never sooner than the backoff";
  EXPECT_EQ(this->go(policy, {{Error::throttled("", 6min)}, {}}).error().retry_after, 6min);
  EXPECT_FALSE(this->go(policy, {{Error::throttled("", Duration::max())}, {}}));
  EXPECT_FALSE(this->go(Policy({.deadline = 10s}), {{Error::throttled("", 10s)}, {}}));
  EXPECT_EQ(this->seconds(), 92);
}

TYPED_TEST(Policies, AWriteOfUnknownFateIsRepeatedOnlyWithAKey) {
  this->effect = Effect::unkeyed_write;
  this->context.key = "a key that nobody said is honoured";
  for (const Error& error : {lost(), busy(), Error{.kind = ErrorKind::transient}})
    EXPECT_TRUE(this->go(Policy(), {{error}, {}}).error().unrepeatable);
  for (const Error& error : {down(), *http_error(429), *http_error(503, {"1"})})
    EXPECT_EQ(this->go(Policy(), {{error}, {}}).value(), 2) << "it was turned away";
  EXPECT_EQ(this->go(Policy({.timeout = 1s}), {{{}, 1h}, {}}).error().attempts, 1);
  EXPECT_EQ(this->go(Policy({.retry = {.on = {"connection"}}}), {{lost()}, {}}).error().attempts, 1);
  this->effect = Effect::keyed_write;
  EXPECT_EQ(this->go(Policy(), {{lost()}, {}}).value(), 2);
  EXPECT_TRUE(this->go(Policy(), {{lost()}, {down()}}).error().maybe_applied) << "the doubt remains";
}

TYPED_TEST(Policies, ATimeoutEndsEachAttemptAndTheDeadlineAll) {
  const Error error =
      this->go(Policy({.retry = exact(9), .timeout = 10s, .deadline = 25s}), {{{}, 1h}}).error();
  EXPECT_THAT(this->starts, ElementsAre(0, 11, 23));
  EXPECT_EQ(error.type, "deadline");
  EXPECT_EQ(this->seconds(), 25);
  EXPECT_EQ(this->go(Policy({.retry = exact(1), .timeout = 1500ms}), {{{}, 1h}}).error().message,
            "timed out after 1.5 s");
}

TYPED_TEST(Policies, NoWaitBeginsThatWouldOutlastTheCallersDeadline) {
  this->context.deadline = Moment(6s);
  EXPECT_EQ(this->go(Policy({.retry = exact(9)}), {{busy()}}).error().status, 503);
  EXPECT_EQ(this->seconds(), 3);
  this->clock.advance(3s);
  EXPECT_EQ(this->go(Policy(), {{}}).error().attempts, 0);
}

TYPED_TEST(Policies, CancellationEndsAWait) {
  this->cancel_at(500ms);
  const Error error = this->go(Policy({.retry = exact(3)}), {{busy()}}).error();
  EXPECT_EQ(error.kind, ErrorKind::cancelled);
  EXPECT_EQ(error.suppressed.at(0).status, 503);
  EXPECT_EQ(this->seconds(), 0.5);
  EXPECT_EQ(this->go(Policy(), {{}}).error().attempts, 0) << "a cancelled call does not start";
}

TYPED_TEST(Policies, CancellationEndsAnAttemptWhoseFateIsThenUnknown) {
  this->cancel_at(2s);
  const Error error = this->go(Policy({.timeout = 1min}), {{{}, 1h}}).error();
  EXPECT_EQ(error.kind, ErrorKind::cancelled);
  EXPECT_TRUE(error.maybe_applied);
  EXPECT_EQ(this->seconds(), 2);
}

TYPED_TEST(Policies, ABreakerOpensProbesAndCloses) {
  const Policy policy({.retry = exact(2), .breaker = std::make_shared<Breaker>(BreakerOptions{.after = 2})});
  for (const Move& move : Script{{busy()}, {}, {busy()}, {denied()}, {busy()}}) {
    EXPECT_EQ(this->go(policy, {move}).ok(), !move.error);
  }
  EXPECT_EQ(policy.options().breaker->state(), BreakerState::closed);
  EXPECT_EQ(this->go(policy, {{busy()}}).error().attempts, 2);
  this->clock.advance(29s);
  const Error refused = this->go(policy, {{}}).error();
  EXPECT_EQ(refused.type, "circuit_open");
  EXPECT_EQ(refused.retry_after, 1s);
  this->clock.advance(1s);
  EXPECT_EQ(this->go(policy, {{busy()}}).error().status, 503);
  EXPECT_EQ(this->go(policy, {{}}).error().kind, ErrorKind::refused);
  this->clock.advance(30s);
  EXPECT_TRUE(this->go(policy, {{}}));
  EXPECT_THAT(this->actions("breaker"),
              ElementsAre("opened", "refused", "half_opened", "opened", "refused", "half_opened", "closed"));
}

TYPED_TEST(Policies, AProbesSlotIsFreedHoweverItEnds) {
  const Policy policy({.retry = exact(1), .breaker = std::make_shared<Breaker>(BreakerOptions{.after = 1})});
  EXPECT_FALSE(this->go(policy, {{busy()}}));
  this->clock.advance(30s);
  EXPECT_EQ(this->go(policy, {{Error{.type = "exception"}}}).error().type, "exception");
  this->cancel_at(31s);
  EXPECT_EQ(this->go(policy, {{{}, 1h}}).error().kind, ErrorKind::cancelled);
  this->context.stop = {};
  this->context.sink = [](const Event&) { throw std::runtime_error("disk full"); };
  EXPECT_THROW((void)this->go(policy, {{}}), std::runtime_error);
  this->context.sink = {};
  EXPECT_EQ(policy.options().breaker->state(), BreakerState::half_open);
  EXPECT_TRUE(this->go(policy, {{}}));
}

TYPED_TEST(Policies, ABreakerByRateForgetsWhatLeftItsWindow) {
  const auto breaker = std::make_shared<Breaker>(BreakerOptions{.rate = FailureRate{0.5, 10s, 4}});
  const Policy policy({.retry = exact(1), .breaker = breaker});
  for (const Move& move : Script{{busy()}, {busy()}, {busy()}, {{}, 11s}, {}, {}, {busy()}, {busy()}}) {
    EXPECT_EQ(this->go(policy, {move}).ok(), !move.error);
    EXPECT_EQ(breaker->state(), BreakerState::closed);
  }
  EXPECT_FALSE(this->go(policy, {{busy()}}));
  EXPECT_EQ(breaker->state(), BreakerState::open) << "three of six";
}

TYPED_TEST(Policies, ABudgetHoldsRetriesToAShareOfCalls) {
  const Policy policy({.budget = std::make_shared<RetryBudget>(BudgetOptions{.ratio = 0.1, .reserve = 3})});
  for (int call = 0; call < 100; ++call) EXPECT_EQ(this->go(policy, {{busy()}}).error().status, 503);
  EXPECT_EQ(this->starts.size(), 100U + 3 + 10);
}

TYPED_TEST(Policies, ARateLimiterPacesAttemptsAndRefusesThoseThatCannotWait) {
  const auto limiter = std::make_shared<RateLimiter>(RateLimiterOptions{.limit = 2, .per = 4s, .burst = 2});
  EXPECT_FALSE(this->go(Policy({.retry = {.attempts = 4, .base = 0s}, .rate_limiter = limiter}), {{busy()}}));
  EXPECT_THAT(this->starts, ElementsAre(0, 0, 2, 4));
  EXPECT_EQ(this->go(Policy({.deadline = 1s, .rate_limiter = limiter}), {{}}).error().type, "rate_limited");
}

TYPED_TEST(Policies, EventsCarryTheCallsInputsAndLabels) {
  this->context.inputs = "seat=12A";
  this->context.labels = {{"user", "7"}};
  this->clock.advance(1500ms);
  EXPECT_TRUE(this->go(Policy({.name = "book", .retry = exact(2)}), {{busy()}, {}}));
  EXPECT_EQ(to_json(this->events.at(2)),
            R"({"time":"1970-01-01T00:00:01.500Z","component":"retry","action":"waiting","name":"book",)"
            R"("attempt":1,"error_type":"status","error_message":"HTTP 503","wait_ms":1000,)"
            R"("inputs":"seat=12A","context":{"user":"7"}})");
}

/// What needs several things going on at once, on the manual clock.
struct OnAsio : testing::Test, Rig {
  Result<int> go(const Policy& policy, const Script& script) { return call<Asio>(policy, script); }

  std::vector<std::string> together(const Policy& policy, const std::vector<Script>& scripts) {
    std::vector<std::optional<Result<int>>> results(scripts.size());
    for (std::size_t index = 0; index < scripts.size(); ++index) {
      asio::co_spawn(io, keep(task(policy, scripts[index]), results[index]),
                     [](const std::exception_ptr&) {});
    }
    drain();
    std::vector<std::string> endings;
    endings.reserve(results.size());
    for (const auto& result : results) endings.push_back(result.value() ? "ok" : result->error().type);
    return endings;
  }
};

TEST_F(OnAsio, TheFirstSuccessOfAHedgeWinsAndTheLoserIsCancelled) {
  EXPECT_EQ(go(Policy({.hedge = Hedge{2s, 2}}), {{{}, 1h}, {{}, 1h}, {{}, 1s}}).value(), 3);
  EXPECT_THAT(starts, ElementsAre(0, 2, 4));
  EXPECT_EQ(seconds(), 5);
}

TEST_F(OnAsio, AFailedHedgeLeavesTheFirstAttemptGoingAndItsHintStands) {
  const Policy policy({.retry = exact(3), .hedge = Hedge{2s}});
  EXPECT_EQ(go(policy, {{lost(), 5s}, {Error::throttled("", 20s)}, {}}).value(), 3);
  EXPECT_THAT(starts, ElementsAre(0, 2, 22));
  EXPECT_EQ(go(policy, {{{}, 5s}, {busy()}}).value(), 1);
}

TEST_F(OnAsio, TheLastErrorKeepsWhatItsTwinShowed) {
  const Policy policy({.retry = exact(2), .hedge = Hedge{2s}});
  EXPECT_EQ(go(policy, {{lost(), 5s}, {Error::throttled("", 20s)}}).error().retry_after, 17s);
  EXPECT_TRUE(go(policy, {{{}, 1h}, {denied()}}).error().maybe_applied);
}

TEST_F(OnAsio, AHedgeThatIsSkippedCostsNothing) {
  const auto budget = std::make_shared<RetryBudget>(BudgetOptions{.ratio = 0, .reserve = 1});
  const auto pace = std::make_shared<RateLimiter>(RateLimiterOptions{.limit = 1, .per = 4s});
  EXPECT_EQ(
      go(Policy({.hedge = Hedge{2s}, .budget = budget, .rate_limiter = pace}), {{busy(), 5s}, {}}).value(),
      2);
}

TEST_F(OnAsio, NoHedgeForAnUnkeyedWriteOrBeyondTheBudget) {
  const auto budget = std::make_shared<RetryBudget>(BudgetOptions{.reserve = 0});
  EXPECT_EQ(go(Policy({.hedge = Hedge{}, .budget = budget}), {{{}, 5s}, {}}).value(), 1);
  effect = Effect::unkeyed_write;
  EXPECT_EQ(go(Policy({.hedge = Hedge{}}), {{{}, 5s}, {}}).value(), 1);
}

TEST_F(OnAsio, ABulkheadQueuesInOrderAndRefusesTheRest) {
  const auto bulkhead = std::make_shared<Bulkhead>(BulkheadOptions{.limit = 1, .queue = 3, .max_wait = 5s});
  EXPECT_THAT(together(Policy({.bulkhead = bulkhead}), std::vector<Script>(5, {{{}, 2s}})),
              ElementsAre("ok", "ok", "ok", "bulkhead_full", "bulkhead_full"));
  EXPECT_THAT(starts, ElementsAre(0, 2, 4));
  EXPECT_EQ(bulkhead->running() + bulkhead->waiting(), 0);
}

TEST_F(OnAsio, ProbesAreBoundedAndASlowCallIsNotHeldAgainstALaterState) {
  const auto breaker = std::make_shared<Breaker>(BreakerOptions{.after = 1, .cooldown = 5s, .probes = 2});
  const Policy policy({.retry = exact(1), .breaker = breaker});
  EXPECT_THAT(together(policy, {{{busy(), 1s}}, {{busy(), 6s}}}), ElementsAre("status", "status"));
  EXPECT_THAT(together(policy, {{{{}, 1s}}, {{busy(), 2s}}, {{}}}),
              ElementsAre("ok", "status", "circuit_open"));
  EXPECT_EQ(breaker->state(), BreakerState::closed);
}

TEST_F(OnAsio, AsiosOwnCancellationEndsAWait) {
  clock.at(Moment(500ms), [this] { signal.emit(asio::cancellation_type::terminal); });
  EXPECT_EQ(go(Policy({.retry = exact(3)}), {{busy()}}).error().kind, ErrorKind::cancelled);
  EXPECT_EQ(seconds(), 0.5);
}

TEST_F(OnAsio, BoostsErrorsAreClassified) {
  const auto kind_of = [this](boost::system::error_code code) {
    const auto fail = [code] { throw boost::system::system_error(code); };
    return finish(async_run(Policy(), read(fail), context)).error().kind;
  };
  EXPECT_EQ(kind_of(asio::error::eof), ErrorKind::transient);
  EXPECT_EQ(kind_of(asio::error::connection_refused), ErrorKind::transient);
  EXPECT_EQ(kind_of(asio::error::access_denied), ErrorKind::permanent);
}

TEST(Blocking, ALateSuccessIsASuccess) {
  Rig rig;
  const auto deaf = [&](const Attempt& attempt) {
    EXPECT_EQ(attempt.time_left(), 1s);
    rig.clock.advance(attempt.number() == 1 ? 5s : 0s);
    return std::make_unique<int>(attempt.number());
  };
  EXPECT_EQ(*run(Policy({.timeout = 1s}), read(deaf), rig.context).value(), 1);
}

asio::awaitable<int> work_through_a_stop(Rig& rig, int number) {
  co_await asio::this_coro::reset_cancellation_state(asio::disable_cancellation());
  rig.starts.push_back(rig.seconds());
  co_await rig.nap(5s);
  co_return number;
}

TEST_F(OnAsio, ALateSuccessIsASuccess) {
  const auto deaf = [this](const Attempt& attempt) { return work_through_a_stop(*this, attempt.number()); };
  EXPECT_EQ(finish(async_run(Policy({.timeout = 1s}), read(deaf), context)).value(), 1);
  EXPECT_THAT(starts, ElementsAre(0));
}

TEST(Blocking, AWriteThatTimesOutIsRepeatedOnlyIfItSaysThatItSentNothing) {
  Rig rig;
  for (const Error& said : {down(), lost(), Error::permanent("stopped", "")}) {
    const auto late = [&] {
      rig.clock.advance(2s);
      return said;
    };
    const Error error = run(Policy({.timeout = 1s}), unkeyed_write(late), rig.context).error();
    EXPECT_EQ(std::pair(error.type, error.attempts),
              std::pair(std::string("timeout"), said.message == "refused" ? 3 : 1));
  }
}

TEST(Blocking, AHintThatComesAfterTheTimeoutStands) {
  Rig rig;
  const auto deaf = [&]() -> Result<int> {
    rig.starts.push_back(rig.seconds());
    rig.clock.advance(2s);
    return Error::throttled("", 60s);
  };
  EXPECT_FALSE(run(Policy({.retry = exact(2), .timeout = 1s}), read(deaf), rig.context));
  EXPECT_THAT(rig.starts, ElementsAre(0, 62));
}

TEST(Blocking, AnOuterTimeoutReachesANestedPolicyAndItsBreaker) {
  Rig rig;
  const auto breaker = std::make_shared<Breaker>(BreakerOptions{.after = 1});

  const auto nested = [&](const Attempt& outer) {
    return run(Policy({.breaker = breaker}), read(hang), outer.context());
  };
  EXPECT_EQ(run(Policy({.retry = exact(1), .timeout = 2s}), read(nested), rig.context).error().type,
            "timeout");
  EXPECT_EQ(rig.seconds(), 2);
  EXPECT_EQ(breaker->state(), BreakerState::open);
}

}  // namespace
}  // namespace brownout::resilience::test
