#include <cmath>
#include <limits>

#include <brownout/resilience.hpp>
#include <gmock/gmock.h>

namespace brownout::resilience {
namespace {

using namespace std::chrono_literals;

TEST(Backoff, EachJitterSpansItsRange) {
  const auto span = [](Jitter jitter) {
    const Retry retry{.jitter = jitter};
    return std::pair(backoff(retry, 2, 5s, 0), backoff(retry, 2, 5s, 1));
  };
  using Span = std::pair<Duration, Duration>;
  EXPECT_EQ(span(Jitter::none()), Span(4s, 4s));
  EXPECT_EQ(span(Jitter::full()), Span(0s, 4s));
  EXPECT_EQ(span(Jitter::equal()), Span(2s, 4s));
  EXPECT_EQ(span(Jitter::up_to(0.1)), Span(4s, 4400ms));
  EXPECT_EQ(span(Jitter::around(0.25)), Span(3s, 5s));
  EXPECT_EQ(span(Jitter::decorrelated()), Span(1s, 15s));
  EXPECT_EQ(backoff({.jitter = Jitter::decorrelated()}, 9, 50s, 0.9), 60s);
  EXPECT_EQ(backoff({.factor = 1, .jitter = Jitter::none()}, 9, 0s, 0.9), 1s);
}

TEST(Backoff, Saturates) {
  constexpr int last = std::numeric_limits<int>::max();
  constexpr Duration most = Duration::max();
  EXPECT_EQ(backoff({.jitter = Jitter::none()}, last, 0s, 0.5), 60s);
  EXPECT_EQ(backoff({.base = 0s}, last, 0s, 0.5), 0s);
  EXPECT_EQ(backoff({.base = most, .factor = 1e300, .max = most, .jitter = {2, 1e300}}, last, 0s, 0.5), most);
  EXPECT_EQ(backoff({.max = most, .jitter = Jitter::decorrelated()}, last, most, 0.9), most);
  EXPECT_EQ(later(Moment(1s), most), never);
}

TEST(Random, IsSplitMix64OnEveryPlatform) {
  const Random random = seeded_random(0);
  EXPECT_EQ(random(), static_cast<double>(0xe220a8397b1dcdafU >> 11) * 0x1p-53);
  EXPECT_THAT(new_key(random), testing::StartsWith("6e789e6a06c45d18"));
  EXPECT_NE(new_key(), new_key());
}

TEST(Options, AreRefusedByName) {
  const auto refuses = [](const char* name, const std::function<void()>& make) {
    EXPECT_THAT(make, testing::ThrowsMessage<std::invalid_argument>(testing::HasSubstr(name)));
  };
  refuses("retry.attempts", [] { Policy({.retry = {.attempts = 0}}); });
  refuses("retry.base", [] { Policy({.retry = {.base = -1s}}); });
  refuses("retry.factor", [] { Policy({.retry = {.factor = std::nan("")}}); });
  refuses("retry.max", [] { Policy({.retry = {.max = -1s}}); });
  refuses("retry.jitter", [] { Policy({.retry = {.jitter = Jitter::around(2)}}); });
  refuses("retry.on", [] { Policy({.retry = {.on = {""}}}); });
  refuses("timeout", [] { Policy({.timeout = 0s}); });
  refuses("deadline", [] { Policy({.deadline = -1s}); });
  refuses("hedge.extra", [] { Policy({.hedge = Hedge{.extra = 4}}); });
  refuses("hedge needs", [] { Policy({.retry = {.attempts = 1}, .hedge = Hedge{}}); });
  refuses("breaker.after", [] { Breaker({.after = 0}); });
  refuses("breaker.probes", [] { Breaker({.probes = 0}); });
  refuses("breaker.rate.ratio", [] { Breaker({.rate = FailureRate{.ratio = 1.5}}); });
  refuses("budget.ratio", [] { RetryBudget({.ratio = -1}); });
  refuses("bulkhead.limit", [] { Bulkhead({.limit = 0}); });
  refuses("rate_limiter.burst", [] { RateLimiter({.limit = 1, .burst = 2}); });
  refuses("reflect.retries", [] { Reflector({.retries = -1}); });
  refuses("breaker.cooldown", [] { ToolExecutor({.breaker = {.cooldown = 0s}}); });

  refuses("breaker.successes", [] { Breaker({.successes = 0}); });
  refuses("breaker.rate.calls", [] { Breaker({.rate = FailureRate{.calls = 3}}); });
  refuses("breaker.slow.after", [] { Breaker({.slow = SlowCalls{.after = 0s}}); });
  refuses("bulkhead.adaptive.most", [] { Bulkhead({.adaptive = AdaptiveLimit{.most = 1}}); });
  refuses("throttle.factor", [] { Throttle({.factor = 0.5}); });
  refuses("needs a name", [] { PolicyRegistry().set({}); });
  refuses("cache.capacity", [] { Cache<int>(0); });
}

constexpr Date rfc_example = std::chrono::sys_days(std::chrono::November / 6 / 1994) + 8h + 49min + 37s;

TEST(RetryAfter, IsReadInEverySpelling) {
  for (const char* text : {"Sun, 06 Nov 1994 08:49:37 GMT", "Sunday, 06-Nov-94 08:49:37 GMT",
                           "Sun Nov  6 08:49:37 1994", "2.5", " 2.50\t"}) {
    EXPECT_EQ(retry_hint({text}, rfc_example - 2500ms), 2500ms) << text;
  }
  EXPECT_EQ(retry_hint({"9", "1500"}, {}), 1500ms);
  EXPECT_EQ(retry_hint({"9", "soon"}, {}), 9s);
  EXPECT_EQ(
      retry_hint({"Sun, 06 Nov 1994 08:49:37 GMT", "", "Sun, 06 Nov 1994 08:49:30 GMT"}, rfc_example + 1h),
      7s);
  EXPECT_EQ(retry_hint({"Tuesday, 01-Jan-75 00:00:00 GMT"},
                       std::chrono::sys_days(std::chrono::January / 1 / 2075) - 1s),
            1s);
}

TEST(RetryAfter, IsIgnoredWhenSenseless) {
  for (const char* text :
       {"", "soon", "-1", "nan", "inf", "1e400", "99999999999999999999", "2 3", "2s",
        "Sun, 06 Nov 1994 08:49:36 GMT", "Sun, 31 Nov 1994 08:49:37 GMT", "Sun, 06 Nov 1994 25:49:37 GMT",
        "Sun, 06 Foo 1995 08:49:37 GMT", "Fri, 31 Dec 9999 23:59:59 GMT", "Mon, 07 Nov 1994 08:49:37 PST"}) {
    EXPECT_EQ(retry_hint({text}, rfc_example), std::nullopt) << text;
  }
}

TEST(Statuses, AreClassified) {
  EXPECT_FALSE(http_error(304));
  for (const int status : {408, 409, 425, 500, 503, 529}) {
    EXPECT_EQ(http_error(status)->kind, ErrorKind::transient) << status;
  }
  for (const int status : {400, 401, 404, 422, 501, 505})
    EXPECT_EQ(http_error(status)->kind, ErrorKind::permanent);
  EXPECT_EQ(http_error(429)->kind, ErrorKind::throttled);
  EXPECT_EQ(http_error(503, {"2"})->retry_after, 2s);
  EXPECT_EQ(http_error(503, {.should_retry = "false"})->kind, ErrorKind::permanent);
  EXPECT_EQ(http_error(400, {.should_retry = "true"})->kind, ErrorKind::transient);
  for (const int status : {409, 500, 503, 504}) EXPECT_TRUE(http_error(status)->maybe_applied) << status;
  for (const int status : {400, 408, 429, 501}) EXPECT_FALSE(http_error(status)->maybe_applied) << status;
  EXPECT_FALSE(http_error(503, {"2"})->maybe_applied);
  EXPECT_TRUE(http_error(504, {"2"})->maybe_applied);
  EXPECT_TRUE(covers({.on = {"5xx"}}, *http_error(502)));
  EXPECT_FALSE(covers({.on = {"5xx"}}, *http_error(429)));
}

TEST(Exceptions, AreMappedByTheUserThenByDefaultAndKeptAsTheCause) {
  const Classifier mine = [](const std::exception_ptr& exception) -> std::optional<Error> {
    try {
      std::rethrow_exception(exception);
    } catch (const std::range_error& error) {
      return Error::transient("mine", error.what());
    }
  };
  const Policy policy({.retry = {.base = 0s}, .classify = mine});
  const Error error = run(policy, read([] { throw std::range_error("far"); })).error();
  EXPECT_EQ(describe(error), "far (after 3 attempts)");
  EXPECT_THROW(std::rethrow_exception(error.cause), std::range_error);
  EXPECT_EQ(describe(run(policy, read([] { throw std::logic_error("bug"); })).error()), "bug");
  EXPECT_EQ(run(policy, read([] { throw 7; })).error().kind, ErrorKind::permanent);
  const auto refused = []() -> int { throw std::system_error(ECONNREFUSED, std::system_category()); };
  EXPECT_EQ(run(policy, read(refused)).error().attempts, 3);
  EXPECT_FALSE(run(policy, read(refused)).error().maybe_applied);
  EXPECT_EQ(run(policy, read(refused)).or_nothing(), std::nullopt);
  EXPECT_THROW((void)run(policy, read(refused)).value(), Failure);
}

TEST(Events, AreOneLineOfValidJsonWhateverTheyHold) {
  EXPECT_EQ(to_json({.time = rfc_example, .inputs = "\"\\\n\x1b é \xff\xed\xa0\x80 \xe2\x82"}),
            R"({"time":"1994-11-06T08:49:37.000Z",)"
            R"("inputs":"\"\\\u000a\u001b é \ufffd\ufffd\ufffd\ufffd \ufffd\ufffd"})");
}

TEST(Cache, DropsItsOldestAnswerWhenFull) {
  Cache<int> cache(2);
  for (const char* key : {"a", "b", "a", "c"}) cache.put(key, *key, {});
  EXPECT_FALSE(cache.get("b", 1s, {}));
  EXPECT_EQ(cache.get("a", 1s, {})->value, 'a');
}

}  // namespace
}  // namespace brownout::resilience
