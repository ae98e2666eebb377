#include <atomic>
#include <latch>
#include <sstream>
#include <thread>

#include <boost/asio/thread_pool.hpp>

#include "tests/harness/resilience/rig.hpp"

// Real threads and real time. Nothing here depends on how fast they are: a wait that must be cut short is an
// hour long, so a failure to cut it is a hang.
namespace brownout::resilience::test {
namespace {

void on_threads(int count, const std::function<void()>& work) {
  std::vector<std::jthread> threads;
  threads.reserve(count);
  for (int index = 0; index < count; ++index) threads.emplace_back(work);
}

TEST(Threads, AStopFromAnotherThreadEndsAWait) {
  std::stop_source stop;
  std::jthread stopper;
  Context context{.stop = stop.get_token()};
  context.sink = [&](const Event& event) {
    if (event.action == "waiting") stopper = std::jthread([&] { stop.request_stop(); });
  };
  const Policy policy({.retry = {.base = 1h, .max = 1h}});
  EXPECT_EQ(run(policy, read(busy), context).error().kind, ErrorKind::cancelled);
}

TEST(Threads, ATimeoutRequestsAStopInRealTime) {
  const Error error = run(Policy({.retry = {.base = 1ms}, .timeout = 5ms}), read(hang)).error();
  EXPECT_EQ(describe(error), "timed out after 0.005 s (after 3 attempts)");
}

TEST(Threads, ASlowStopCallbackDelaysNoOtherTimeout) {
  const Policy policy({.retry = exact(1), .timeout = 5ms});
  std::latch in_callback(1);
  std::latch other_timed_out(1);
  Clock& clock = real_clock();
  std::stop_source stop;
  const std::stop_callback slow(stop.get_token(), [&] {
    in_callback.count_down();
    other_timed_out.wait();
  });
  clock.at(clock.now(), [stop]() mutable { stop.request_stop(); });
  in_callback.wait();
  EXPECT_EQ(run(policy, read(hang)).error().type, "timeout");
  other_timed_out.count_down();
}

TEST(Threads, ABlockingHedgeStopsAndJoinsTheLoser) {
  std::atomic<bool> loser_ended = false;
  const auto first_hangs = [&](const Attempt& attempt) {
    if (attempt.number() == 1) loser_ended = !attempt.sleep(1h);
    return attempt.number();
  };
  EXPECT_EQ(run(Policy({.hedge = Hedge{1ms}}), read(first_hangs)).value(), 2);
  EXPECT_TRUE(loser_ended);
  EXPECT_EQ(run(Policy({.retry = {.base = 1ms}, .hedge = Hedge{1h}}), read(busy)).error().attempts, 3);
}

TEST(Threads, AClockWithOnlyAlarmsCanBlock) {
  struct AlarmsOnly : Clock {
    Moment now() override { return real_clock().now(); }
    Date date() override { return {}; }
    AlarmId at(Moment moment, std::function<void()> ring) override { return real_clock().at(moment, ring); }
    void cancel(AlarmId alarm) override { real_clock().cancel(alarm); }
  } clock;
  const Moment before = clock.now();
  EXPECT_FALSE(
      run(Policy({.retry = {.base = 2ms, .jitter = Jitter::none()}}), read(busy), {.clock = &clock}));
  EXPECT_GE(clock.now() - before, 6ms);
}

TEST(Threads, SharedPartsKeepTheirBounds) {
  const auto bulkhead = std::make_shared<Bulkhead>(BulkheadOptions{.limit = 2, .queue = 8, .max_wait = 1h});
  ToolExecutor tools(
      {.policy = {.retry = {.base = 0s},
                  .timeout = 1h,
                  .budget = std::make_shared<RetryBudget>(BudgetOptions{.ratio = 0.5, .most = 1000}),
                  .bulkhead = bulkhead,
                  .rate_limiter = std::make_shared<RateLimiter>(RateLimiterOptions{1000, 1ms, 1000})},
       .breaker = {.rate = FailureRate{.min_calls = 1000}}});
  std::ostringstream log;
  const Context context{.random = seeded_random(1), .sink = json_lines(log)};
  const Reflector reflector;
  std::atomic<int> inside = 0;
  std::atomic<int> attempts = 0;
  const auto attempt = [&] {
    EXPECT_LE(++inside, 2);
    ++attempts;
    std::this_thread::yield();
    --inside;
    return busy();
  };
  on_threads(8, [&] {
    for (int call = 0; call < 50; ++call)
      reflector.failed("t", "", tools.run("t", read(attempt), context).error());
  });
  EXPECT_THAT(attempts.load(), testing::AllOf(testing::Ge(400 + 200), testing::Le(400 + 203)));
  EXPECT_EQ(reflector.failed("t", "", busy()).failure, 401);
  EXPECT_EQ(bulkhead->running(), 0);
  std::istringstream lines(log.str());
  for (std::string line; std::getline(lines, line);) EXPECT_EQ(line.rfind("{\"time\""), 0U) << line;
}

TEST(Threads, OnlyOneOfManyThreadsProbes) {
  ManualClock clock;
  const Context context{.clock = &clock};
  const Policy policy({.retry = exact(1), .breaker = std::make_shared<Breaker>(BreakerOptions{.after = 1})});
  EXPECT_FALSE(run(policy, read(busy), context));
  clock.advance(30s);
  std::latch refused(7);
  std::atomic<int> probes = 0;
  const auto probe = [&] {
    ++probes;
    refused.wait();
  };
  on_threads(8, [&] {
    if (!run(policy, read(probe), context)) refused.count_down();
  });
  EXPECT_EQ(probes, 1);
}

asio::awaitable<int> hang_unless_third(const Attempt& attempt) {
  asio::steady_timer timer(co_await asio::this_coro::executor, attempt.number() == 3 ? 0h : 1h);
  co_await timer.async_wait(asio::use_awaitable);
  co_return attempt.number();
}

TEST(Threads, CoroutinesShareAFallbackOnAPoolInRealTime) {
  const Policy hedged({.hedge = Hedge{1ms, 2},
                       .breaker = std::make_shared<Breaker>(),
                       .bulkhead = std::make_shared<Bulkhead>(BulkheadOptions{8, 100, 1h})});
  Fallback<int, Asio> chain(Policy({.retry = {.attempts = 2, .base = 1ms}, .timeout = 1ms}),
                            read(hang_unless_third));
  chain.cache(std::make_shared<Cache<int>>(), "key", 1h).provider(hedged, read(hang_unless_third));
  std::vector<std::optional<Result<Answer<int>>>> answers(64);
  asio::thread_pool pool(4);
  for (auto& answer : answers) {
    asio::co_spawn(pool, Rig::keep(chain.run(), answer), [](const std::exception_ptr&) {});
  }
  pool.join();
  for (const auto& answer : answers) EXPECT_EQ(answer.value().value().value, 3);
}

}  // namespace
}  // namespace brownout::resilience::test
