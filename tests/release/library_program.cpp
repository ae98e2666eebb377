// A user's program, written against the released library. This file has its values and its small parts.
#include "library_program.hpp"

#include <iostream>
#include <sstream>

#include <brownout/resilience/blocking.hpp>
#include <brownout/resilience/breaker.hpp>
#include <brownout/resilience/budget.hpp>
#include <brownout/resilience/bulkhead.hpp>
#include <brownout/resilience/cache.hpp>
#include <brownout/resilience/clock.hpp>
#include <brownout/resilience/context.hpp>
#include <brownout/resilience/error.hpp>
#include <brownout/resilience/events.hpp>
#include <brownout/resilience/http.hpp>
#include <brownout/resilience/policy.hpp>
#include <brownout/resilience/rate_limiter.hpp>
#include <brownout/resilience/result.hpp>
#include <brownout/resilience/retry.hpp>

namespace release {
namespace {

int wrong_results = 0;

/// Has only what a clock must have, so a new pure virtual function fails to compile.
class StoppedClock : public rs::Clock {
 public:
  rs::Moment now() override { return rs::Moment(7s); }
  rs::Date date() override { return rs::Date(9s); }
  AlarmId at(rs::Moment, std::function<void()>) override { return 1; }
  void cancel(AlarmId) override {}
};

class SleeplessClock : public StoppedClock {
 public:
  void sleep_until(rs::Moment moment, const std::stop_token&) override { asked = moment; }

  rs::Moment asked;
};

void use_clocks() {
  static_assert(std::is_same_v<rs::Duration, std::chrono::nanoseconds>);
  static_assert(std::is_same_v<rs::Moment::clock, std::chrono::steady_clock>);
  static_assert(std::is_same_v<rs::Date, std::chrono::system_clock::time_point>);
  static_assert(rs::later(rs::Moment(1s), 2s) == rs::Moment(3s) && rs::later(rs::never, 1s) == rs::never);

  rs::ManualClock clock(rs::Date(100s));
  int rings = 0;
  const rs::Clock::AlarmId forgotten = clock.at(rs::Moment(1s), [&] { rings += 100; });
  clock.at(rs::Moment(2s), [&] { ++rings; });
  clock.at(rs::Moment(5s), [&] { ++rings; });
  clock.cancel(forgotten);
  clock.advance(3s);
  EXPECT(rings == 1 && is(clock.now(), rs::Moment(3s)) && is(clock.date(), rs::Date(103s)));
  EXPECT(is(clock.ring_next(), true) && rings == 2 && !clock.ring_next());
  clock.sleep_until(rs::Moment(8s), std::stop_token());
  EXPECT(clock.now() == rs::Moment(8s) && rs::ManualClock().date() == rs::Date());

  const std::unique_ptr<rs::Clock> own = std::make_unique<StoppedClock>();
  EXPECT(rs::clock_of({.clock = own.get()}).now() == rs::Moment(7s));
  EXPECT(&rs::clock_of(rs::Context()) == &rs::real_clock());
  SleeplessClock sleepless;
  rs::clock_of({.clock = &sleepless}).sleep_until(rs::Moment(9s), {});
  EXPECT(sleepless.asked == rs::Moment(9s));
}

void use_errors() {
  using enum rs::ErrorKind;
  EXPECT(is(rs::name_of(transient), std::string_view("transient")) && rs::name_of(throttled) == "throttled");
  EXPECT(rs::name_of(permanent) == "permanent" && rs::name_of(refused) == "refused");
  EXPECT(rs::name_of(cancelled) == "cancelled");

  const rs::Error busy = rs::Error::throttled("busy", 2s);
  EXPECT(busy.kind == throttled && is(busy.retry_after, std::optional<rs::Duration>(2s)));
  EXPECT(!rs::Error::throttled("busy").retry_after && rs::Error::transient("reset", "gone").maybe_applied);
  EXPECT(rs::Error::invalid_reply("cut").type == "invalid_reply" && rs::Error().kind == permanent);
  EXPECT(rs::Error::from_code(std::make_error_code(std::errc::timed_out), "slow").type == "timeout");

  const rs::Error error{.kind = transient,
                        .type = "status",
                        .message = "HTTP 502",
                        .status = 502,
                        .retry_after = 1s,
                        .maybe_applied = true,
                        .cause = std::exception_ptr(),
                        .source = "pay",
                        .attempts = 3,
                        .suppressed = {busy},
                        .failed_undos = {rs::Error::permanent("stuck", "no refund")}};
  const std::string words = "pay: HTTP 502 (after 3 attempts); also busy; undo failed: no refund";
  EXPECT(is(rs::describe(error), words));
  const rs::Failure failure(error);
  static_assert(noexcept(failure.error()) && std::is_convertible_v<rs::Failure*, std::runtime_error*>);
  EXPECT(is(failure.error().status, 502) && failure.what() == words);

  const std::exception_ptr thrown = std::make_exception_ptr(std::logic_error("odd"));
  const rs::Classifier own = [&](const std::exception_ptr&) { return std::optional(busy); };
  EXPECT(rs::classify(thrown).kind == permanent && rs::classify(thrown).cause == thrown);
  EXPECT(rs::classify(thrown, own).kind == throttled);
}

void use_results() {
  const rs::Error error = rs::Error::permanent("no", "never");
  const rs::Result<int> good = 7;
  const rs::Result<int> bad = error;
  EXPECT(is(good.ok(), true) && good && is(good.value(), 7) && !bad && bad.error().type == "no");
  EXPECT(throws<rs::Failure>([&] { return bad.value(); }));
  EXPECT(*rs::Result<std::unique_ptr<int>>(std::make_unique<int>(7)).value() == 7);
  EXPECT(rs::Result<int>(error).error().message == "never");
  EXPECT(is(rs::Result<int>(7).or_nothing(), std::optional(7)) && !rs::Result<int>(error).or_nothing());

  const rs::Result<void> done;
  const rs::Result<void> undone = error;
  done.value();
  EXPECT(done.ok() && done && !undone && undone.error().type == "no");
  EXPECT(rs::Result<void>(error).error().type == "no" && throws<rs::Failure>([&] { undone.value(); }));
}

void use_http() {
  const rs::RetryHeaders headers{.retry_after = "Sun, 06 Nov 1994 08:49:37 GMT",
                                 .retry_after_ms = "",
                                 .date = "Sun, 06 Nov 1994 08:49:30 GMT",
                                 .should_retry = "true"};
  EXPECT(is(rs::retry_hint(headers, rs::Date()), std::optional<rs::Duration>(7s)));
  const std::optional<rs::Error> error = rs::http_error(400, headers, rs::Date());
  EXPECT(error && error->kind == rs::ErrorKind::transient && error->status == 400);
  EXPECT(rs::http_error(503, {.retry_after_ms = "250"}).value().retry_after == 250ms);
  EXPECT(!rs::http_error(200) && rs::http_error(404).value().kind == rs::ErrorKind::permanent);
}

constexpr bool spans(rs::Jitter jitter, double low, double high) {
  return jitter.low == low && jitter.high == high && !jitter.from_last_wait;
}

void use_retry() {
  static_assert(spans(rs::Jitter::none(), 1, 1) && spans(rs::Jitter::full(), 0, 1));
  static_assert(spans(rs::Jitter::equal(), 0.5, 1) && spans(rs::Jitter::up_to(0.5), 1, 1.5));
  static_assert(spans(rs::Jitter::around(0.25), 0.75, 1.25) && spans(rs::Jitter{0.25, 2}, 0.25, 2));
  static_assert(rs::Jitter::decorrelated().from_last_wait);
  const rs::Retry retry{.attempts = 5,
                        .base = 2s,
                        .factor = 1.5,
                        .max = 4s,
                        .jitter = {.low = 0.5, .high = 1.5, .from_last_wait = false},
                        .on = {"5xx"},
                        .longest_hint = 1min};
  EXPECT(is(rs::backoff(retry, 1, 2s, 0.5), rs::Duration(3s)) && rs::backoff(retry, 9, 2s, 0) == 2s);
  EXPECT(is(rs::covers(retry, {.status = 502}), true) && !rs::covers(retry, rs::Error::throttled("busy")));
}

void use_defaults() {
  const rs::Retry retry;
  EXPECT(is(retry.attempts, 3) && retry.base == 1s && is(retry.factor, 2.0) && retry.max == 60s);
  EXPECT(spans(retry.jitter, 0.5, 1) && retry.on.empty() && retry.longest_hint == 5min);
  const rs::BreakerOptions breaker;
  EXPECT(is(breaker.after, 5) && breaker.cooldown == 30s && is(breaker.probes, 1) && !breaker.rate);
  const rs::FailureRate rate;
  EXPECT(is(rate.ratio, 0.5) && rate.window == 30s && is(rate.min_calls, 10));
  const rs::BudgetOptions budget;
  EXPECT(is(budget.ratio, 0.1) && is(budget.reserve, 3) && is(budget.most, 100));
  const rs::BulkheadOptions bulkhead;
  EXPECT(is(bulkhead.limit, 10) && is(bulkhead.queue, 0) && bulkhead.max_wait == 30s);
  const rs::RateLimiterOptions limiter;
  EXPECT(is(limiter.limit, 10) && limiter.per == 1s && is(limiter.burst, 1) && limiter.max_wait == 30s);
  const rs::Hedge hedge;
  EXPECT(hedge.after == 200ms && is(hedge.extra, 1) && rs::Hedge::most_extra >= 3);
  const rs::ReflectOptions reflect;
  EXPECT(is(reflect.retries, 3) && reflect.scope == rs::ReflectScope::invocation);
  EXPECT(is(reflect.stop_with_message, false));
  const rs::ToolExecutorOptions tools;
  EXPECT(tools.breaker.after == 3 && is(tools.most_tools, std::size_t{1024}));
  const rs::Context context;
  EXPECT(context.deadline == rs::never);
  EXPECT(rs::Policy().name().empty() && !rs::Policy().options().timeout && !rs::Policy().options().deadline);
  EXPECT(rs::Breaker().state() == rs::BreakerState::closed && rs::RetryBudget().spend());
  EXPECT(rs::Bulkhead().running() == 0 && rs::RateLimiter().reserve(rs::Moment()));
}

void use_shared_parts() {
  rs::RetryBudget budget({.ratio = 0.5, .reserve = 1, .most = 2});
  EXPECT(is(budget.spend(), true) && !budget.spend());
  budget.refund();
  EXPECT(budget.spend());
  budget.earn();
  budget.earn();
  EXPECT(budget.spend() && !budget.spend());

  rs::RateLimiter limiter({.limit = 2, .per = 1s, .burst = 1, .max_wait = 5s});
  const rs::Moment start;
  EXPECT(is(limiter.reserve(start), std::optional(start)) && !limiter.reserve(start, start + 100ms));
  EXPECT(limiter.reserve(start) == start + 500ms);

  rs::Cache<int> cache(1);
  cache.put("old", 1, start);
  cache.put("new", 2, start);
  const std::optional<rs::Cache<int>::Hit> hit = std::as_const(cache).get("new", 5s, start + 2s);
  EXPECT(hit && hit->value == 2 && is(hit->age, rs::Duration(2s)) && !cache.get("old", 5s, start));
}

void use_events() {
  const rs::Event event{.time = rs::Date(1s),
                        .component = "retry",
                        .action = "waiting",
                        .name = "main",
                        .attempt = 1,
                        .error_type = "status",
                        .error_message = "HTTP 503",
                        .wait = 750500us,
                        .detail = "why",
                        .inputs = "city=Oslo",
                        .context = rs::Labels{{"request", "42"}}};
  const std::string line =
      R"({"time":"1970-01-01T00:00:01.000Z","component":"retry","action":"waiting","name":"main",)"
      R"("attempt":1,"error_type":"status","error_message":"HTTP 503","wait_ms":750.5,"detail":"why",)"
      R"("inputs":"city=Oslo","context":{"request":"42"}})";
  EXPECT(is(rs::to_json(event), line));
  std::ostringstream log;
  const rs::Sink sink = rs::json_lines(log);
  sink(event);
  EXPECT(log.str() == line + "\n");
}

void use_attempts() {
  const rs::Random random = rs::seeded_random(7);
  EXPECT(is(random(), 0.3898297483912715));
  EXPECT(is(rs::new_key(random), std::string("044c3cd7e6984080953aeb7073d33b66")) &&
         rs::new_key().size() == 32);

  rs::ManualClock clock;
  std::stop_source source;
  const rs::Context context{.clock = &clock, .key = "order-1"};
  const rs::Attempt attempt(context, 2, rs::Moment(5s), source.get_token());
  EXPECT(is(attempt.number(), 2) && is(attempt.key(), context.key) && is(attempt.sleep(2s), true));
  EXPECT(is(attempt.time_left(), std::optional<rs::Duration>(3s)));
  EXPECT(attempt.context().deadline == rs::Moment(5s));
  source.request_stop();
  EXPECT(is(attempt.stop(), source.get_token()) && !attempt.sleep(1s));
}

}  // namespace

void expect(bool holds, const char* claim, const char* file, int line) {
  if (holds) return;
  ++wrong_results;
  std::cerr << file << ':' << line << ": this held in the release, and does not now: " << claim << '\n';
}

}  // namespace release

int main() {
  using namespace release;
  try {
    for (const auto use : {use_clocks, use_errors, use_results, use_http, use_retry, use_defaults,
                           use_shared_parts, use_events, use_attempts, use_flows, use_asio}) {
      use();
    }
  } catch (const std::exception& error) {
    std::cerr << "this was not thrown in the release: " << error.what() << '\n';
    return 1;
  }
  return wrong_results == 0 ? 0 : 1;
}
