#include <atomic>
#include <map>

#include "tests/harness/resilience/rig.hpp"

// Work that is undone, or cannot be, and what may follow it.
namespace brownout::resilience::test {
namespace {

using Words = std::vector<std::string>;

template <class Driver>
struct Undos : testing::Test, Rig {
  /// A step or an undo that notes its name and its key.
  auto note(const std::string& name, const std::optional<Error>& error = {}) {
    return [this, name, error](int&, const Attempt& attempt) -> Result<void> {
      seen.push_back(name + " " + attempt.key());
      if (error) return *error;
      return {};
    };
  }

  auto provide(const std::string& name, const std::optional<Error>& error = {}) {
    return [this, step = note(name, error)](const Attempt& attempt) -> Result<int> {
      Result<void> result = step(state, attempt);
      return result ? Result<int>(1) : std::move(result).error();
    };
  }

  /// Its sink throws at the nth event.
  Context with_bad_sink(int nth) {
    Context bad = context;
    bad.sink = [left = std::make_shared<int>(nth)](const Event&) {
      if (--*left <= 0) throw std::range_error("disk full");
    };
    return bad;
  }

  int state = 0;
  Words seen;
};
TYPED_TEST_SUITE(Undos, Drivers, DriverName);

constexpr auto once = Policy::once;

TYPED_TEST(Undos, ARunAfterARollbackRenewsOnlyTheKeysThatWereUndone) {
  Pipeline<int, TypeParam> trip;
  trip.required(once("fee"), keyed_write(this->note("fee")))
      .required(once("flight"), keyed_write(this->note("flight")));
  trip.undo(once("-flight"), this->note("-flight"))
      .required(once("hotel"), keyed_write(this->note("hotel", busy())));
  this->context.key = "k";
  for (int round = 0; round < 2; ++round)
    EXPECT_FALSE(this->finish(trip.run(this->state, this->context)).ok());
  EXPECT_THAT(this->seen, ElementsAre("fee k-1", "flight k-2", "hotel k-3", "-flight k-2", "fee k-1",
                                      "flight k-2-try2", "hotel k-3", "-flight k-2-try2"));
}

TYPED_TEST(Undos, AnOuterRetryRenewsThemInWhatItBuildsAnew) {
  const auto inner = [this](const Attempt& attempt) {
    const auto first = attempt.number() == 1 ? std::optional(busy()) : std::nullopt;
    Fallback<int, TypeParam> chain(once("book"), keyed_write(this->provide("book", first)));
    return chain.undo(once("-book"), this->provide("-book")).run(attempt.context());
  };
  this->context.key = "k";
  EXPECT_TRUE(
      this->finish(Fallback<Answer<int>, TypeParam>(Policy(), keyed_write(inner)).run(this->context)));
  EXPECT_THAT(this->seen, ElementsAre("book k", "-book k", "book k-try2"));
}

TYPED_TEST(Undos, AnUnkeyedWriteHasAKeyForItsUndoAndIsNotRepeated) {
  Pipeline<int, TypeParam> trip;
  trip.required(Policy({.name = "a"}), unkeyed_write(this->note("x", lost())))
      .undo(once("-a"), this->note("x"));
  EXPECT_FALSE(this->finish(trip.run(this->state, this->context)).ok());
  EXPECT_THAT(this->seen, ElementsAre(testing::MatchesRegex("x [0-9a-f]{32}-1"), this->seen.at(0)));
}

TYPED_TEST(Undos, NothingStandsInForAWriteThatMayStillBeThere) {
  for (const Error& error : {busy(), down()}) {
    Fallback<int, TypeParam> chain(once("a"), keyed_write(this->provide("a", error)));
    chain.undo(once("-a"), busy).provider(once("b"), read(this->provide("b"))).fixed([](const Error&) {
      return 0;
    });
    const Answer<int> answer = this->finish(chain.run(this->context)).value();
    EXPECT_EQ(answer.source, error.maybe_applied ? "fixed" : "b");
    EXPECT_EQ(answer.failed_undos.size(), 1U);
    Pipeline<int, TypeParam> trip;
    trip.required(once("first"), read(this->note("first", busy())));
    trip.if_failed("first", once("a"), keyed_write(this->note("a", error)))
        .undo(once("-a"), this->note("-a", busy()));
    trip.if_failed("first", once("b"), keyed_write(this->note("b")));
    EXPECT_EQ(this->finish(trip.run(this->state, this->context)).ok(), !error.maybe_applied);
  }
}

TYPED_TEST(Undos, ASinkThatThrowsAtAnyEventSkipsNoUndoAndNoFinally) {
  Pipeline<int, TypeParam> trip;
  trip.required(once("a"), keyed_write([](int& live) { ++live; })).undo(once("-a"), [](int& live) {
    --live;
  });
  trip.optional(once("b"), keyed_write(this->note("b", busy()))).undo(once("-b"), this->note("-b"));
  int finished = 0;
  trip.finally([&](int&, const PipelineReport&) { ++finished; });
  for (int nth = 1; nth <= 10; ++nth) {
    EXPECT_THROW((void)this->finish(trip.run(this->state, this->with_bad_sink(nth))), std::range_error)
        << nth;
    EXPECT_EQ(std::pair(this->state, finished), std::pair(0, nth));
  }
  EXPECT_TRUE(this->finish(trip.run(this->state, this->with_bad_sink(11))).ok());
}

TYPED_TEST(Undos, NorThoseOfAFallbackOrARollback) {
  Fallback<int, TypeParam> chain(once("a"), read(this->provide("a")));
  chain.undo(once("-a"), this->provide("-a"));
  EXPECT_THROW((void)this->finish(chain.run(this->with_bad_sink(2))), std::range_error);
  auto rollback = this->template rollback<TypeParam>(this->with_bad_sink(1));
  for (const char* name : {"-b", "-c"}) rollback.add(once(name), this->provide(name, busy()), "k");
  EXPECT_THROW((void)this->finish(rollback.run(busy())), std::range_error);
  EXPECT_THAT(this->seen, ElementsAre("a ", testing::StartsWith("-a "), "-c k", "-b k"));
  EXPECT_EQ(this->told.size(), 1U);
}

TYPED_TEST(Undos, NoLimitOnThisSideRefusesAnUndo) {
  const Policy strict({.name = "hotel",
                       .breaker = std::make_shared<Breaker>(BreakerOptions{.after = 1, .cooldown = 100h}),
                       .budget = std::make_shared<RetryBudget>(BudgetOptions{.ratio = 0, .reserve = 0}),
                       .rate_limiter = std::make_shared<RateLimiter>(RateLimiterOptions{1, 1h, 1, 0s}),
                       .throttle = std::make_shared<Throttle>(ThrottleOptions{.min_calls = 1})});
  Pipeline<int, TypeParam> trip;
  trip.required(strict, keyed_write(this->note("a", lost())))
      .undo(strict, [](int&, const Attempt& attempt) -> Result<void> {
        if (attempt.number() < 3) return busy();
        return {};
      });
  EXPECT_THAT(this->finish(trip.run(this->state, this->context)).failed_undos, IsEmpty());
  EXPECT_EQ(this->template call<TypeParam>(strict, {{}}).error().type, "circuit_open");
}

TYPED_TEST(Undos, ACacheDoesNotAnswerForADenial) {
  const auto cache = std::make_shared<Cache<int>>();
  const auto answers = [&](const std::optional<Error>& error) {
    Fallback<int, TypeParam> chain(once("a"), read(this->provide("a", error)));
    chain.cache(cache, "k", 1h).only_if([](const Error& primary) { return primary.status != 404; });
    return this->finish(chain.run(this->context)).ok();
  };
  EXPECT_TRUE(answers({}));
  EXPECT_FALSE(answers(http_error(401)));
  EXPECT_FALSE(answers(http_error(404)));
  EXPECT_TRUE(answers(busy()));
  EXPECT_FALSE(answers(http_error(403)));
  EXPECT_FALSE(answers(busy())) << "nor later, for what was denied";
}

TEST(Undo, PassesABulkheadThatItsOwnCallFills) {
  Rig rig;
  const Policy alone({.bulkhead = std::make_shared<Bulkhead>(BulkheadOptions{.limit = 1})});
  const auto undo_inside = [&] {
    EXPECT_EQ(run(alone, read([] {}), rig.context).error().type, "bulkhead_full");
    auto rollback = rig.rollback<Blocking>(rig.context);
    rollback.add(alone, [] {});
    return rollback.run(busy()).failed_undos.size();
  };
  EXPECT_EQ(run(alone, read(undo_inside), rig.context).value(), 0U);
  EXPECT_EQ(alone.options().bulkhead->running() + alone.options().bulkhead->waiting(), 0);
}

TEST(Undo, OfACallsOwnKeyEndsItsRetries) {
  Rig rig;
  rig.context.key = "k";
  for (const bool own_key : {true, false}) {
    const auto book_and_cancel = [&rig, own_key](const Attempt& attempt) {
      auto rollback = rig.rollback<Blocking>(attempt.context());
      rollback.add(once("-a"), [] {}, own_key ? attempt.key() : new_key());
      return rollback.run(busy());
    };
    EXPECT_EQ(run(Policy(), keyed_write(book_and_cancel), rig.context).error().attempts, own_key ? 1 : 3);
  }
}

TYPED_TEST(Undos, ARollbackThatIsDroppedUndoesUnlessCommitted) {
  const auto work = [this](bool throws) {
    auto rollback = this->template rollback<TypeParam>(this->context);
    rollback.add(once("-a"), this->provide("-a"), "a");
    rollback.add(once("-b"), this->provide("-b", busy()), "b");
    if (throws) throw std::range_error("no");
    rollback.commit();
  };
  work(false);
  EXPECT_THROW(work(true), std::range_error);
  this->drain();
  EXPECT_THAT(this->seen, ElementsAre("-b b", "-a a"));
  EXPECT_THAT(this->told, ElementsAre("the work was left without commit(); undo failed: -b: HTTP 503"));
}

TEST(Undo, ThatIsNeverAwaitedStillRuns) {
  Rig rig;
  int undone = 0;
  auto rollback = rig.rollback<Asio>(rig.context);
  rollback.add(once("-a"), [&undone] { ++undone; });
  (void)rollback.run(busy());
  rig.drain();
  EXPECT_EQ(undone, 1);
}

TEST(Undo, ThatItsExecutorNeverRunsIsReported) {
  Words told;
  {
    asio::io_context io;
    Rollback<Asio> rollback(
        {}, [&told](const Error& error) { told.push_back(describe(error.failed_undos.at(0))); },
        io.get_executor());
    rollback.add(once("-a"), [] {});
  }
  EXPECT_THAT(told, ElementsAre("-a: the undo could not be run to its end"));
}

TEST(Undo, ThatFailsIsNotSilentEvenIfItsHandlerIs) {
  static_assert(!std::is_default_constructible_v<Rollback<>> &&
                !std::is_constructible_v<Rollback<>, Context>);
  EXPECT_THROW(Rollback<>({}, nullptr), std::invalid_argument);
  testing::internal::CaptureStderr();
  Rollback<>({}, [](const Error&) { throw std::runtime_error("pager off"); }).add(once("-a"), busy);
  EXPECT_THAT(testing::internal::GetCapturedStderr(), HasSubstr("undo failed: -a: HTTP 503"));
}

TEST(Lifetimes, AnAwaitableOutlivesWhatBuiltIt) {
  Rig rig;
  int state = 0;
  auto steps = Pipeline<int, Asio>().required(once("a"), keyed_write([](int& count) { ++count; })).run(state);
  auto levels = Fallback<int, Asio>(once("a"), read([] { return 2; })).run();
  auto tool = ReflectingTool<int, int, Asio>(once("a"), read([](int number) { return number; }),
                                             [](const Guidance&, int same) { return same; })
                  .run(Reflector(), 3);
  EXPECT_THAT(rig.finish(std::move(steps)).used, ElementsAre("a"));
  EXPECT_EQ(rig.finish(std::move(levels)).value().value, 2);
  EXPECT_EQ(rig.finish(std::move(tool)).value().value, 3);
}

TEST(HedgedSteps, NeverShareTheStateBetweenThreads) {
  const Policy hedged({.name = "a", .hedge = Hedge{.after = 0s}});
  Pipeline<std::string> shared;
  shared.required(hedged, keyed_write([](std::string& text, const Attempt& attempt) {
                    text += attempt.sleep(20ms) ? "x" : "y";
                  }));
  std::string state;
  EXPECT_TRUE(shared.run(state).ok());
  EXPECT_EQ(state, "x");
  Pipeline<std::string> copied;
  copied.required(hedged, keyed_write([](std::string& text, const Attempt& attempt) {
                    text += std::to_string(attempt.number());
                    return attempt.number() == 1 ? hang(attempt) : Result<void>();
                  }));
  EXPECT_TRUE(copied.hedged_on_copies().run(state).ok());
  EXPECT_EQ(state, "x2");
}

TEST(HedgedSteps, KeepOnlyTheWinnersCopyUnderAsio) {
  Rig rig;
  const Script script{{{}, 1h}, {}};
  Pipeline<std::string, Asio> copied;
  copied.required(Policy({.name = "a", .hedge = Hedge{}}),
                  keyed_write([&](std::string& text, const Attempt& attempt) {
                    text += std::to_string(attempt.number());
                    return rig.play(script, attempt);
                  }));
  std::string state;
  EXPECT_TRUE(rig.finish(copied.hedged_on_copies().run(state, rig.context)).ok());
  EXPECT_EQ(state, "2");
}

}  // namespace
}  // namespace brownout::resilience::test
