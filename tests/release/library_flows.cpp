// The released library's policies, and all that is built on them, with the blocking driver.
#include <algorithm>
#include <string>
#include <vector>

#include <brownout/resilience/fallback.hpp>
#include <brownout/resilience/pipeline.hpp>
#include <brownout/resilience/reflect.hpp>
#include <brownout/resilience/rollback.hpp>
#include <brownout/resilience/tools.hpp>

#include "library_program.hpp"

namespace release {
namespace {

using Words = std::vector<std::string>;

rs::Result<int> down() { return rs::Error::transient("down", "it is down"); }
rs::Result<void> stuck() { return rs::Error::permanent("stuck", "it is stuck"); }
rs::Policy once(const char* name) { return rs::Policy::once(name); }

void use_a_whole_policy() {
  const auto bulkhead =
      std::make_shared<rs::Bulkhead>(rs::BulkheadOptions{.limit = 2, .queue = 1, .max_wait = 1s});
  const rs::BreakerOptions by_rate{.after = 5,
                                   .cooldown = 10s,
                                   .probes = 1,
                                   .rate = rs::FailureRate{.ratio = 0.5, .window = 1min, .min_calls = 4}};
  const rs::Policy policy(rs::PolicyOptions{
      .name = "pay",
      .retry = {.attempts = 4, .jitter = rs::Jitter::none()},
      .timeout = 5s,
      .deadline = 1min,
      .hedge = std::nullopt,
      .breaker = std::make_shared<rs::Breaker>(by_rate),
      .budget = std::make_shared<rs::RetryBudget>(),
      .bulkhead = bulkhead,
      .rate_limiter = std::make_shared<rs::RateLimiter>(),
      .classify = [](const std::exception_ptr&) { return rs::Error::transient("deadlock", "try again"); }});
  EXPECT(is(policy.name(), std::string("pay")) && policy.options().retry.attempts == 4);

  rs::ManualClock clock;
  std::vector<rs::Event> events;
  const rs::Context context{.clock = &clock,
                            .random = rs::seeded_random(1),
                            .sink = [&](const rs::Event& event) { events.push_back(event); },
                            .stop = std::stop_token(),
                            .deadline = rs::Moment(1h),
                            .key = "order-1",
                            .inputs = "amount=24",
                            .labels = {{"request", "42"}}};
  const auto pay = [&](const rs::Attempt& attempt) {
    EXPECT(is(bulkhead->running(), 1) && is(bulkhead->waiting(), 0) && attempt.time_left() == 5s);
    if (attempt.number() < 3) throw std::runtime_error("deadlock");
    return attempt.key();
  };
  const rs::Result<std::string> paid = rs::run(policy, rs::keyed_write(pay), context);
  EXPECT(paid.value() == "order-1" && clock.now() == rs::Moment(3s));
  EXPECT(std::ranges::count(events, "waiting", &rs::Event::action) == 2);
  EXPECT(events.at(0).inputs == "amount=24" && events.at(0).context == context.labels);

  EXPECT(rs::run(once("nothing"), rs::read([] {})).ok() &&
         rs::run(once("one"), rs::read(down)).error().attempts == 1);
  const rs::Policy hedged({.hedge = rs::Hedge{.after = 1h, .extra = 2}});
  EXPECT(rs::run(hedged, rs::read([] { return 7; })).value() == 7);
  EXPECT(throws<std::invalid_argument>([] { return rs::Policy({.retry = {.attempts = 0}}); }));
}

void use_tools() {
  rs::ManualClock clock;
  const rs::Context context{.clock = &clock};
  rs::ToolExecutor tools(
      {.policy = {.retry = {.attempts = 1}}, .breaker = {.after = 1, .cooldown = 10s}, .most_tools = 2});
  EXPECT(tools.run("search", rs::read(down), context).error().type == "down");
  EXPECT(tools.run("search", rs::read(down), context).error().type == "circuit_open");
  EXPECT(is(std::as_const(tools).state("search"), rs::BreakerState::open));
  EXPECT(tools.run("add", rs::read([] { return 4; })).value() == 4);
  clock.advance(10s);
  const rs::Policy& search = tools.policy("search");
  const auto probe = [&] { return search.options().breaker->state(); };
  EXPECT(rs::run(search, rs::read(probe), context).value() == rs::BreakerState::half_open);
  EXPECT(tools.state("search") == rs::BreakerState::closed);
  EXPECT(throws<std::length_error>([&] { tools.policy("third"); }));
  EXPECT(rs::ToolExecutor().policy("any").name() == "any");
}

void use_fallback() {
  static_assert(std::is_same_v<rs::Fallback<int>, rs::Fallback<int, rs::Blocking>>);
  rs::ManualClock clock;
  const rs::Context context{.clock = &clock};
  bool healthy = true;
  Words escalated;
  rs::Fallback<int> chain(once("main"), rs::read([&] { return healthy ? rs::Result<int>(1) : down(); }));
  chain.provider(once("backup"), rs::read(down))
      .undo(once("undo backup"), stuck)
      .cache(std::make_shared<rs::Cache<int>>(), "key", 5s)
      .escalate([&](const rs::Error& error) { escalated.push_back(error.source); })
      .fixed([](const rs::Error&) { return -1; });

  const rs::Answer<int> fresh = std::as_const(chain).run(context).value();
  EXPECT(fresh.value == 1 && fresh.source == "main" && !fresh.degraded() && !fresh.stale());
  healthy = false;
  clock.advance(2s);
  const rs::Answer<int> cached = chain.run(context).value();
  EXPECT(cached.value == 1 && is(cached.level, std::size_t{2}) && cached.source == "cache");
  EXPECT(is(cached.degraded(), true) && is(cached.stale(), true) && cached.age == 2s);
  EXPECT(cached.errors.size() == 2 && cached.failed_undos.at(0).type == "stuck");
  clock.advance(1min);
  const rs::Answer<int> fixed = chain.run(context).value();
  EXPECT(fixed.value == -1 && fixed.source == "fixed" && escalated == Words{"main"});
  EXPECT(rs::Fallback<int>(once("alone"), rs::read(down)).run().error().source == "alone");
}

void use_pipeline() {
  const auto note = [](const char* word) { return [word](Words& done) { done.emplace_back(word); }; };
  const auto fail = [](Words&) { return stuck(); };
  rs::Pipeline<Words> pipeline;
  pipeline
      .required(once("flight"), rs::keyed_write([](Words& done, const rs::Attempt& attempt) {
                  done.push_back(attempt.key());
                }))
      .undo(once("cancel flight"), note("cancel flight"))
      .required(once("hotel"), rs::keyed_write(fail))
      .if_failed("hotel", once("hostel"), rs::keyed_write(note("hostel")))
      .optional(once("email"), rs::unkeyed_write(fail))
      .escalate([](Words& done, const rs::PipelineReport&) { done.emplace_back("escalate"); })
      .finally([](Words& done, const rs::PipelineReport& report) {
        done.emplace_back(report.ok() ? "ok" : "no");
      });

  Words booked;
  const rs::PipelineReport good = std::as_const(pipeline).run(booked, {.key = "trip"});
  EXPECT(is(good.ok(), true) && is(good.degraded(), true) && is(good.used, Words{"flight", "hostel"}));
  EXPECT(good.tolerated.size() == 2 && !good.escalated && booked == Words{"trip-1", "hostel", "ok"});

  pipeline.required(once("car"), rs::keyed_write(fail)).undo(once("cancel car"), fail);
  Words undone;
  const rs::PipelineReport bad = pipeline.run(undone);
  EXPECT(bad.error.value().source == "car" && bad.failed_undos.size() == 1 && is(bad.escalated, true));
  EXPECT(undone == Words{undone.at(0), "hostel", "cancel flight", "escalate", "no"});
}

void use_rollback() {
  Words undone;
  rs::Rollback rollback(rs::Context(), [](const rs::Error&) {});
  static_assert(std::is_same_v<decltype(rollback), rs::Rollback<rs::Blocking>>);
  rollback.add(once("first"), [&](const rs::Attempt& attempt) { undone.push_back(attempt.key()); }, "key-1");
  rollback.add(once("second"), stuck);
  rollback.add(once("third"), [&] { undone.emplace_back("third"); });
  const rs::Error error = rollback.run(down().error());
  EXPECT(error.type == "down" && error.failed_undos.size() == 1 && undone == Words{"third", "key-1"});
  EXPECT(rollback.run(down().error()).failed_undos.empty());
}

void use_reflection() {
  const rs::Reflector reflector({.retries = 1, .scope = rs::ReflectScope::global, .stop_with_message = true});
  const rs::Guidance first = reflector.failed("sql", "SELEC", down().error());
  EXPECT(first.tool == "sql" && first.arguments == "SELEC" && first.error.type == "down");
  EXPECT(is(first.failure, 1) && is(first.retries, 1) && !first.text.empty() && is(first.exhausted(), false));
  EXPECT(reflector.for_invocation().failed("sql", "", down().error()).exhausted());
  reflector.succeeded("sql");
  EXPECT(reflector.options().retries == 1);

  rs::ReflectingTool<int, int> tool(once("sql"), rs::read([](const int& number) { return number * 10; }),
                                    [](const rs::Guidance& guidance, const int& number) {
                                      EXPECT(guidance.arguments == std::to_string(number));
                                      return std::optional(number + 1);
                                    });
  tool.show([](const int& number) { return std::to_string(number); }).inspect([](const int& result) {
    return result < 30 ? std::optional(rs::Error::permanent("small", "too small")) : std::nullopt;
  });
  const rs::Reflected<int> mended = std::as_const(tool).run(rs::Reflector(), 1).value();
  EXPECT(is(mended.value, std::optional(30)) && is(mended.corrections, 2) && mended.stop_message.empty());
  const rs::Reflected<int> stopped = tool.run(reflector, 1, rs::Context()).value();
  EXPECT(!stopped.value && stopped.corrections == 1 && !stopped.stop_message.empty());
}

}  // namespace

void use_flows() {
  use_a_whole_policy();
  use_tools();
  use_fallback();
  use_pipeline();
  use_rollback();
  use_reflection();
}

}  // namespace release
