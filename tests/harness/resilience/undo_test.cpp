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
  trip.required(once("fee"), this->note("fee")).required(once("flight"), this->note("flight"));
  trip.undo(once("-flight"), this->note("-flight")).required(once("hotel"), this->note("hotel", busy()));
  this->context.key = "k";
  for (int round = 0; round < 2; ++round)
    EXPECT_FALSE(this->finish(trip.run(this->state, this->context)).ok());
  EXPECT_THAT(this->seen, ElementsAre("fee k-1", "flight k-2", "hotel k-3", "-flight k-2", "fee k-1",
                                      "flight k-2-try2", "hotel k-3", "-flight k-2-try2"));
}

TYPED_TEST(Undos, AnOuterRetryRenewsThemInWhatItBuildsAnew) {
  const auto inner = [this](const Attempt& attempt) {
    const auto first = attempt.number() == 1 ? std::optional(busy()) : std::nullopt;
    Fallback<int, TypeParam> chain(once("book"), this->provide("book", first));
    return chain.undo(once("-book"), this->provide("-book")).run(attempt.context());
  };
  this->context.key = "k";
  EXPECT_TRUE(this->finish(Fallback<Answer<int>, TypeParam>(Policy(), inner).run(this->context)));
  EXPECT_THAT(this->seen, ElementsAre("book k", "-book k", "book k-try2"));
}

TYPED_TEST(Undos, AWriteWithoutAKeyGivesItsStepsKeysAndRepeatsNone) {
  Pipeline<int, TypeParam> trip;
  trip.required(Policy({.name = "a"}), this->note("x", lost())).undo(once("-a"), this->note("x"));
  this->context.idempotent = false;
  EXPECT_FALSE(this->finish(trip.run(this->state, this->context)).ok());
  EXPECT_THAT(this->seen, ElementsAre(testing::MatchesRegex("x [0-9a-f]{32}-1"), this->seen.at(0)));
}

TYPED_TEST(Undos, NothingStandsInForAWriteThatMayStillBeThere) {
  for (const Error& error : {*http_error(504), busy()}) {
    Fallback<int, TypeParam> chain(once("a"), this->provide("a", error));
    chain.undo(once("-a"), busy).provider(once("b"), this->provide("b")).fixed([](const Error&) {
      return 0;
    });
    const Answer<int> answer = this->finish(chain.run(this->context)).value();
    EXPECT_EQ(answer.source, error.maybe_applied ? "fixed" : "b");
    EXPECT_EQ(answer.failed_undos.size(), 1U);
    Pipeline<int, TypeParam> trip;
    trip.required(once("first"), this->note("first", busy()));
    trip.if_failed("first", once("a"), this->note("a", error)).undo(once("-a"), this->note("-a", busy()));
    trip.if_failed("first", once("b"), this->note("b"));
    EXPECT_EQ(this->finish(trip.run(this->state, this->context)).ok(), !error.maybe_applied);
  }
}

TYPED_TEST(Undos, ASinkThatThrowsAtAnyEventSkipsNoUndoAndNoFinally) {
  Pipeline<int, TypeParam> trip;
  trip.required(once("a"), [](int& live) { ++live; }).undo(once("-a"), [](int& live) { --live; });
  trip.optional(once("b"), this->note("b", busy())).undo(once("-b"), this->note("-b"));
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
  Fallback<int, TypeParam> chain(once("a"), this->provide("a"));
  chain.undo(once("-a"), this->provide("-a"));
  EXPECT_THROW((void)this->finish(chain.run(this->with_bad_sink(2))), std::range_error);
  Rollback<TypeParam> rollback;
  for (const char* name : {"-b", "-c"}) rollback.add(once(name), this->provide(name));
  EXPECT_THROW((void)this->finish(rollback.run(busy(), this->with_bad_sink(1))), std::range_error);
  EXPECT_THAT(this->seen, ElementsAre("a ", "-a ", "-c ", "-b "));
}

TYPED_TEST(Undos, NoLimitOnThisSideRefusesAnUndo) {
  const Policy strict({.name = "hotel",
                       .breaker = std::make_shared<Breaker>(BreakerOptions{.after = 1, .cooldown = 100h}),
                       .budget = std::make_shared<RetryBudget>(BudgetOptions{.ratio = 0, .reserve = 0}),
                       .rate_limiter = std::make_shared<RateLimiter>(RateLimiterOptions{1, 1h, 1, 0s}),
                       .throttle = std::make_shared<Throttle>(ThrottleOptions{.min_calls = 1})});
  Pipeline<int, TypeParam> trip;
  trip.required(strict, this->note("a", lost()))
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
    Fallback<int, TypeParam> chain(once("a"), this->provide("a", error));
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
    EXPECT_EQ(run(alone, [] {}, rig.context).error().type, "bulkhead_full");
    Rollback rollback;
    rollback.add(alone, [] {});
    return rollback.run(busy(), rig.context).failed_undos.size();
  };
  EXPECT_EQ(run(alone, undo_inside, rig.context).value(), 0U);
  EXPECT_EQ(alone.options().bulkhead->running() + alone.options().bulkhead->waiting(), 0);
}

TEST(Undo, OfACallsOwnKeyEndsItsRetries) {
  Rig rig;
  rig.context.key = "k";
  for (const bool own_key : {true, false}) {
    const auto book_and_cancel = [own_key](const Attempt& attempt) {
      Rollback rollback;
      rollback.add(once("-a"), [] {}, own_key ? attempt.key() : new_key());
      return rollback.run(busy(), attempt.context());
    };
    EXPECT_EQ(run(Policy(), book_and_cancel, rig.context).error().attempts, own_key ? 1 : 3);
  }
}

TEST(Undo, AGuardUndoesUnlessCommitted) {
  Words undone;
  const auto work = [&](bool throws) {
    RollbackGuard guard({},
                        [&](const Error& error) { undone.push_back(describe(error.failed_undos.at(0))); });
    guard.add(once("-a"), [&] { undone.emplace_back("-a"); });
    guard.add(once("-b"), busy);
    if (throws) throw std::range_error("no");
    guard.commit();
  };
  work(false);
  EXPECT_THAT(undone, IsEmpty());
  EXPECT_THROW(work(true), std::range_error);
  EXPECT_THAT(undone, ElementsAre("-a", "-b: HTTP 503"));
}

TEST(Lifetimes, AnAwaitableOutlivesWhatBuiltIt) {
  Rig rig;
  int state = 0;
  auto steps = Pipeline<int, Asio>().required(once("a"), [](int& count) { ++count; }).run(state);
  auto levels = Fallback<int, Asio>(once("a"), [] { return 2; }).run();
  auto tool =
      ReflectingTool<int, int, Asio>(
          once("a"), [](int number) { return number; }, [](const Guidance&, int same) { return same; })
          .run(Reflector(), 3);
  EXPECT_THAT(rig.finish(std::move(steps)).used, ElementsAre("a"));
  EXPECT_EQ(rig.finish(std::move(levels)).value().value, 2);
  EXPECT_EQ(rig.finish(std::move(tool)).value().value, 3);
}

TEST(HedgedSteps, NeverShareTheStateBetweenThreads) {
  const Policy hedged({.name = "a", .hedge = Hedge{.after = 0s}});
  Pipeline<std::string> shared;
  shared.required(hedged,
                  [](std::string& text, const Attempt& attempt) { text += attempt.sleep(20ms) ? "x" : "y"; });
  std::string state;
  EXPECT_TRUE(shared.run(state).ok());
  EXPECT_EQ(state, "x");
  Pipeline<std::string> copied;
  copied.required(hedged, [](std::string& text, const Attempt& attempt) {
    text += std::to_string(attempt.number());
    if (attempt.number() == 1) attempt.sleep(1h);
  });
  EXPECT_TRUE(copied.hedged_on_copies().run(state).ok());
  EXPECT_EQ(state, "x2");
}

TEST(HedgedSteps, KeepOnlyTheWinnersCopyUnderAsio) {
  Rig rig;
  const Script script{{{}, 1h}, {}};
  Pipeline<std::string, Asio> copied;
  copied.required(Policy({.name = "a", .hedge = Hedge{}}), [&](std::string& text, const Attempt& attempt) {
    text += std::to_string(attempt.number());
    return rig.play(script, attempt);
  });
  std::string state;
  EXPECT_TRUE(rig.finish(copied.hedged_on_copies().run(state, rig.context)).ok());
  EXPECT_EQ(state, "2");
}

}  // namespace
}  // namespace brownout::resilience::test
