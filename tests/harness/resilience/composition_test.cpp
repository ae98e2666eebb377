#include "tests/harness/resilience/rig.hpp"

namespace brownout::resilience::test {
namespace {

using Trail = std::vector<std::string>;

template <class Driver>
struct Compositions : testing::Test, Rig {};
TYPED_TEST_SUITE(Compositions, Drivers, DriverName);

Policy twice(std::string name) { return Policy({.name = std::move(name), .retry = exact(2)}); }

/// A step or an undo that leaves its name on the trail.
std::function<Result<void>(Trail&)> mark(std::string name, std::optional<Error> error = {}) {
  return [name = std::move(name), error = std::move(error)](Trail& trail) -> Result<void> {
    trail.push_back(name);
    if (error) return *error;
    return {};
  };
}

std::function<Result<int>()> gives(Result<int> result) {
  return [result = std::move(result)] { return result; };
}

TYPED_TEST(Compositions, AFallbackSaysWhichLevelAnsweredAndHowOldItIs) {
  const auto cache = std::make_shared<Cache<int>>();
  int escalations = 0;
  const auto ask = [&](const Result<int>& primary, const Result<int>& backup) {
    Fallback<int, TypeParam> chain(Policy::once("primary"), read(gives(primary)));
    chain.provider(Policy::once("backup"), read(gives(backup))).cache(cache, "key", 5min);
    chain.escalate([&](const Error&) { ++escalations; }).fixed([](const Error& error) {
      return error.status;
    });
    const Answer<int> answer = this->finish(chain.run(this->context)).value();
    EXPECT_EQ(answer.degraded(), !answer.errors.empty());
    return std::tuple(answer.value, answer.source, answer.level, answer.age.value_or(-1s));
  };
  EXPECT_EQ(ask(1, 2), std::tuple(1, "primary", 0U, -1s));
  EXPECT_EQ(ask(denied(), 2), std::tuple(2, "backup", 1U, -1s));
  this->clock.advance(5min);
  EXPECT_EQ(ask(busy(), lost()), std::tuple(1, "cache", 2U, 5min));
  EXPECT_EQ(escalations, 0);
  this->clock.advance(1ns);
  EXPECT_EQ(ask(busy(), lost()), std::tuple(503, "fixed", 4U, -1s));
  EXPECT_EQ(escalations, 1);
}

TYPED_TEST(Compositions, AFallbackUndoesAFailedProviderAndKeepsEveryError) {
  Fallback<int, TypeParam> chain(Policy::once("primary"), read(gives(busy())));
  chain.undo(twice("cancel"), [] { return busy(); }).provider(Policy::once("backup"), read(gives(denied())));
  chain.escalate([](const Error&) { throw std::runtime_error("pager off"); });
  EXPECT_EQ(
      describe(this->finish(chain.run(this->context)).error()),
      "primary: HTTP 503; also backup: HTTP 401; also pager off; undo failed: cancel: HTTP 503 (after 2 "
      "attempts)");
}

TYPED_TEST(Compositions, ACancelledFallbackGoesNoFurther) {
  Fallback<int, TypeParam> chain(Policy::once("primary"), read(gives(busy())));
  chain.provider(twice("backup"), read(gives(busy()))).fixed([](const Error&) { return 0; });
  this->cancel_at(500ms);
  EXPECT_EQ(this->finish(chain.run(this->context)).error().kind, ErrorKind::cancelled);
}

TYPED_TEST(Compositions, UndosRunInReverseAreRetriedAndDoNotStopEachOther) {
  Pipeline<Trail, TypeParam> trip;
  trip.required(twice("flight"), keyed_write(mark("flight"))).undo(twice("unflight"), mark("-flight"));
  trip.required(twice("hotel"), keyed_write(mark("hotel"))).undo(twice("unhotel"), mark("-hotel", busy()));
  trip.required(twice("car"), unkeyed_write(mark("car", lost()))).undo(twice("uncar"), mark("-car"));
  trip.required(twice("mail"), keyed_write(mark("mail"))).undo(twice("unmail"), mark("-mail"));
  trip.escalate([](Trail& trail, const PipelineReport&) { trail.emplace_back("person"); });
  trip.finally([](Trail& trail, const PipelineReport& report) { trail.push_back(describe(*report.error)); });
  Trail trail;
  const PipelineReport report = this->finish(trip.run(trail, this->context));
  EXPECT_THAT(trail, ElementsAre("flight", "hotel", "car", "-car", "-hotel", "-hotel", "-flight", "person",
                                 "car: reset; undo failed: unhotel: HTTP 503 (after 2 attempts)"));
  EXPECT_TRUE(report.escalated);
  EXPECT_THAT(this->actions("rollback"),
              ElementsAre("started", "undone", "started", "failed", "started", "undone"));
}

TYPED_TEST(Compositions, APipelineGoesOnWithoutWhatItCanSpare) {
  Pipeline<Trail, TypeParam> page;
  page.required(Policy::once("gps"), read(mark("gps", busy())));
  page.if_failed("gps", Policy::once("cell"), read(mark("cell", busy())));
  page.if_failed("cell", Policy::once("city"), keyed_write(mark("city")));
  page.optional(Policy::once("ads"), keyed_write(mark("ads", lost())))
      .undo(Policy::once("unads"), mark("-ads"));
  page.required(Policy::once("text"), keyed_write(mark("text"))).undo(Policy::once("untext"), mark("-text"));
  page.if_failed("text", Policy::once("sorry"), keyed_write(mark("sorry")));
  page.if_failed("ads", Policy::once("logo"), keyed_write(mark("logo")));
  page.escalate([](Trail& trail, const PipelineReport&) { trail.emplace_back("person"); });
  Trail trail;
  const PipelineReport report = this->finish(page.run(trail, this->context));
  EXPECT_THAT(trail, ElementsAre("gps", "cell", "city", "ads", "-ads", "text", "logo"));
  EXPECT_THAT(report.used, ElementsAre("city", "text", "logo"));
  EXPECT_TRUE(report.degraded());
  EXPECT_THROW(page.if_failed("gps", Policy::once("late"), keyed_write(mark(""))), std::invalid_argument);
  EXPECT_THROW(page.if_failed("nothing", Policy::once("lost"), keyed_write(mark(""))), std::invalid_argument);
  EXPECT_THROW(page.required(Policy::once("gps"), keyed_write(mark(""))), std::invalid_argument);
}

TYPED_TEST(Compositions, EachStepHasOneKeyWhichItsUndoShares) {
  const auto note_key = [](Trail& trail, const Attempt& attempt) -> Result<void> {
    trail.push_back(attempt.key());
    if (attempt.key() == "k-2") return lost();
    return {};
  };
  Pipeline<Trail, TypeParam> trip;
  trip.required(twice("a"), keyed_write(note_key))
      .undo(twice("-a"), note_key)
      .required(twice("b"), keyed_write(note_key));
  this->context.key = "k";
  Trail trail;
  EXPECT_FALSE(this->finish(trip.run(trail, this->context)).ok());
  EXPECT_THAT(trail, ElementsAre("k-1", "k-2", "k-2", "k-1"));
}

TYPED_TEST(Compositions, ACancelledPipelineIsStillUndone) {
  Pipeline<Trail, TypeParam> trip;
  trip.required(twice("a"), keyed_write(mark("a"))).undo(twice("-a"), mark("-a", busy()));
  trip.optional(twice("b"), keyed_write(mark("b", busy()))).required(twice("c"), keyed_write(mark("c")));
  if constexpr (std::is_same_v<TypeParam, Asio>) {
    for (const Duration moment : {500ms, 700ms}) {
      this->clock.at(Moment(moment), [this] { this->signal.emit(asio::cancellation_type::terminal); });
    }
  } else {
    this->cancel_at(500ms);
  }
  Trail trail;
  EXPECT_EQ(this->finish(trip.run(trail, this->context)).error->kind, ErrorKind::cancelled);
  EXPECT_THAT(trail, ElementsAre("a", "b", "-a", "-a"));
}

TYPED_TEST(Compositions, ARollbackOutlastsTheDeadlineAndRunsOnce) {
  Trail trail;
  this->context.deadline = Moment();
  auto rollback = this->template rollback<TypeParam>(this->context);
  for (const std::string name : {"first", "second"}) {
    rollback.add(twice(name), [&trail, name] {
      trail.push_back(name);
      if (name == "second") throw std::runtime_error("broken");
    });
  }
  EXPECT_EQ(describe(this->finish(rollback.run(busy()))), "HTTP 503; undo failed: second: broken");
  EXPECT_THAT(this->finish(rollback.run(busy())).failed_undos, IsEmpty());
  EXPECT_THAT(trail, ElementsAre("second", "first"));
  EXPECT_THAT(this->told, ElementsAre("HTTP 503; undo failed: second: broken"));
}

TYPED_TEST(Compositions, AnOuterTimeoutKeepsTheUndosThatFailedInside) {
  Fallback<int, TypeParam> inner(Policy::once("inner"), read(gives(lost())));
  inner.undo(twice("cancel"), busy);
  const Fallback<Answer<int>, TypeParam> outer(
      Policy({.retry = exact(1), .timeout = 500ms}),
      read([&](const Attempt& attempt) { return inner.run(attempt.context()); }));
  const Error error = this->finish(outer.run(this->context)).error();
  EXPECT_EQ(error.type, "timeout");
  EXPECT_EQ(error.failed_undos.size(), 1U);
}

/// Seats from `free` up can be had; the others fail inside a result that looks normal.
template <class Driver>
ReflectingTool<int, std::string, Driver> seat_tool(int free, std::vector<Guidance>& heard) {
  ReflectingTool<int, std::string, Driver> tool(
      Policy::once("seat"), keyed_write([free](int seat, const Attempt& attempt) -> Result<std::string> {
        if (seat < 0) return lost();
        return seat < free ? "taken" : "booked " + attempt.key();
      }),
      [&heard](const Guidance& guidance, int seat) {
        heard.push_back(guidance);
        return seat + 1;
      });
  tool.show([](int seat) { return "seat=" + std::to_string(seat); });
  tool.inspect([](const std::string& reply) -> std::optional<Error> {
    if (reply != "taken") return std::nullopt;
    return Error::permanent("taken", "that seat is taken");
  });
  return tool;
}

TYPED_TEST(Compositions, ReflectionCorrectsArgumentsUnderAFreshKey) {
  std::vector<Guidance> heard;
  const auto tool = seat_tool<TypeParam>(3, heard);
  this->context.key = "k";
  EXPECT_EQ(this->finish(tool.run(Reflector(), 0, this->context)).value().value, "booked k-r3");
  ASSERT_EQ(heard.size(), 3U);
  EXPECT_THAT(heard[1].text, HasSubstr("that seat is taken\nArguments: seat=1\nThis is retry 2 of 3."));
  EXPECT_EQ(this->finish(tool.run(Reflector(), -1, this->context)).error().type, "connection");
  EXPECT_EQ(heard.size(), 3U) << "a write that may have happened is not tried in another form";
}

TYPED_TEST(Compositions, ExhaustedReflectionFailsOrSaysToStop) {
  std::vector<Guidance> heard;
  const auto tool = seat_tool<TypeParam>(4, heard);
  EXPECT_THROW((void)this->finish(tool.run(Reflector(), 0, this->context)).value(), Failure);
  const auto stopped =
      this->finish(tool.run(Reflector({.stop_with_message = true}), 0, this->context)).value();
  EXPECT_EQ(stopped.value, std::nullopt);
  EXPECT_THAT(stopped.stop_message, HasSubstr("Stop calling this tool"));
}

TYPED_TEST(Compositions, AStepOfUnknownFateIsNotCorrectedUnderAnotherKey) {
  std::vector<Guidance> heard;
  const auto tool = seat_tool<TypeParam>(0, heard);
  Pipeline<Trail, TypeParam> trip;
  trip.required(Policy::once("book"),
                keyed_write([&tool, move_only = std::make_unique<int>(-1)](Trail&, const Attempt& attempt) {
                  return tool.run(Reflector(), *move_only, attempt.context());
                }));
  Trail trail;
  EXPECT_EQ(this->finish(trip.run(trail, this->context)).error.value().type, "connection");
  EXPECT_THAT(heard, IsEmpty());
}

TEST(Reflection, NeverCallsBeforeARetryAfter) {
  int calls = 0;
  const ReflectingTool<int, int> tool(Policy::once("tool"),
                                      read([&](int) { return ++calls, Error::throttled("", 10min); }),
                                      [](const Guidance&, int same) { return Result<int>(same); });
  EXPECT_EQ(tool.run(Reflector(), 0).error().retry_after, 10min);
  EXPECT_EQ(calls, 1);
}

TEST(Pipelines, AnUndoThatFailsInsideAStepIsReportedAndNotRetriedAway) {
  Rig rig;
  Error error = busy();
  error.failed_undos.push_back(denied());
  Pipeline<Trail> trip;
  trip.optional(twice("a"), keyed_write(mark("a", error))).escalate([](Trail&, const PipelineReport&) {});
  Trail trail;
  const PipelineReport report = trip.run(trail, rig.context);
  EXPECT_EQ(std::tuple(trail.size(), report.failed_undos.size(), report.escalated), std::tuple(1U, 1U, true));
}

TEST(Reflector, CountsForEachToolInItsScope) {
  const Reflector global({.scope = ReflectScope::global});
  global.for_invocation().failed("a", "", busy());
  global.failed("b", "", busy());
  global.succeeded("b");
  EXPECT_EQ(global.for_invocation().failed("a", "", busy()).failure, 2);
  EXPECT_EQ(global.failed("b", "", busy()).failure, 1);
  const Reflector local;
  local.failed("a", "", busy());
  EXPECT_EQ(local.for_invocation().failed("a", "", busy()).failure, 1);
}

TEST(ToolExecutor, RefusesOneToolAfterThreeFailuresWhileOthersGoOn) {
  Rig rig;
  ToolExecutor tools({.most_tools = 2});
  for (int call = 0; call < 3; ++call) {
    EXPECT_EQ(tools.run("search", read(gives(busy())), rig.context).error().attempts, 3);
  }
  EXPECT_EQ(describe(tools.run("search", read(gives(1)), rig.context).error()),
            "search: the circuit is open");
  EXPECT_EQ(tools.run("clock", read(gives(1)), rig.context).value(), 1);
  EXPECT_EQ(tools.state("search"), BreakerState::open);
  EXPECT_THROW(tools.policy("third"), std::length_error);
}

}  // namespace
}  // namespace brownout::resilience::test
