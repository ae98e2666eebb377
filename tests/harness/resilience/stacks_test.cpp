#include <list>
#include <map>
#include <random>

#include "tests/harness/resilience/rig.hpp"

// Random stacks of policies, fallbacks, pipelines and correctors around one write, under random faults.
namespace brownout::resilience::test {
namespace {

template <class Driver>
class Stack {
 public:
  using Task = typename Driver::template Task<Result<int>>;
  using Layer = std::function<Task(const Attempt&)>;

  /// The layers may say anything of themselves. Only the write itself is marked with `effect`.
  Stack(unsigned seed, Effect effect) : dice_(seed), effect_(effect) {
    rig_.context.random = seeded_random(seed);
    rig_.context.sink = {};
    if (roll(3) == 0) rig_.context.key = "order";
    if (roll(5) == 0) rig_.context.deadline = Moment(1s * roll(30));
    if (roll(5) == 0) rig_.cancel_at(1s * roll(30));
  }

  Result<int> run() {
    Layer layer = under_policy(effect_, [this](const Attempt& attempt) { return request(attempt, true); });
    for (int depth = roll(5); depth > 0; --depth) layer = around(layer);
    return rig_.finish(layer(Attempt(rig_.context, 1, rig_.context.deadline, rig_.context.stop)));
  }

  int applied() const { return applied_; }
  int sent() const { return sent_; }

 private:
  int roll(int sides) { return static_cast<int>(dice_() % sides); }
  Effect any_effect() { return static_cast<Effect>(roll(3)); }

  Policy any_policy(const std::string& name = {}) {
    PolicyOptions options{.name = name, .retry = {.attempts = 2 + roll(3), .base = 500ms * roll(3)}};
    if (roll(4) == 0) options.retry.on = {"5xx", "connection", "timeout", "permanent", "refused"};
    if (roll(4) == 0) options.retry.when = [](const Error&) { return true; };
    if (roll(2) == 0) options.timeout = 1s + 1s * roll(4);
    if (roll(4) == 0) options.deadline = 2s + 1s * roll(20);
    if (roll(4) == 0)
      options.breaker = std::make_shared<Breaker>(BreakerOptions{.after = 1 + roll(2), .cooldown = 2s});
    if (roll(6) == 0) options.bulkhead = std::make_shared<Bulkhead>(BulkheadOptions{.limit = 1, .queue = 1});
    // The manual clock does not wait for threads.
    if (!Driver::hedges_on_threads && roll(3) == 0) options.hedge = Hedge{500ms * roll(4), 1 + roll(3)};
    return Policy(std::move(options));
  }

  /// What the server does with one request.
  Move answer(const Attempt& attempt, bool is_write) {
    const std::vector<Move> refusals{{down()}, {http_error(429)}, {http_error(503, {"1"})}, {denied(), 1s}};
    const std::vector<Move> unclear{
        {lost()}, {busy()}, {http_error(504), 2s}, {Error::invalid_reply("")}, {lost(), 1h}};
    const int fate = roll(10);
    sent_ += is_write;
    if (fate < 4) return refusals.at(fate);
    const bool commits = is_write && fate != 4;
    if (commits &&
        (effect_ == Effect::unkeyed_write || ++by_key_[attempt.context().inputs + attempt.key()] == 1))
      ++applied_;
    return fate < 8 ? unclear.at(roll(5)) : Move{{}, 1500ms * roll(3)};
  }

  Task request(const Attempt& attempt, bool is_write) {
    const Script& script = scripts_.emplace_back(1, answer(attempt, is_write));
    if constexpr (std::is_same_v<Driver, Asio>) {
      return rig_.play(script, attempt);
    } else {
      if (!attempt.sleep(script[0].takes)) return Error::permanent("aborted", "told to stop");
      return script[0].error ? Result<int>(*script[0].error) : 1;
    }
  }

  Layer under_policy(Effect effect, const Layer& inner) {
    return [policy = any_policy(), operation = Operation{effect, inner}](const Attempt& attempt) {
      if constexpr (std::is_same_v<Driver, Asio>) {
        return async_run(policy, operation, attempt.context());
      } else {
        return resilience::run(policy, operation, attempt.context());
      }
    };
  }

  static Result<int> ending(const PipelineReport& report) {
    return report.ok() ? Result<int>(1) : *report.error;
  }
  template <class T>
  static Result<int> ending(const Result<T>& result) {
    return result ? Result<int>(1) : result.error();
  }
  template <class T>
  static asio::awaitable<Result<int>> ending(asio::awaitable<T> task) {
    const T outcome = co_await std::move(task);
    co_return ending(outcome);
  }

  /// The same work on another server, which knows none of the first one's keys.
  Layer elsewhere(const Layer& inner) {
    return [this, inner](const Attempt& attempt) {
      Context& context = contexts_.emplace_back(attempt.context());
      context.inputs += "backup of ";
      return inner(Attempt(context, 1, context.deadline, context.stop));
    };
  }

  Layer around(const Layer& inner) {
    const int kind = roll(5);
    if (kind < 2) return under_policy(any_effect(), inner);
    if (kind == 2) {
      Fallback<int, Driver> chain(any_policy(), Operation{any_effect(), inner});
      chain.provider(any_policy(), Operation{any_effect(), elsewhere(inner)});
      return [chain](const Attempt& attempt) { return ending(chain.run(attempt.context())); };
    }
    if (kind == 3) {
      const auto call = [inner](int, const Attempt& attempt) { return inner(attempt); };
      const ReflectingTool<int, int, Driver> tool(any_policy(), Operation{any_effect(), call},
                                                  [](const Guidance&, int same) { return same; });
      return [tool](const Attempt& attempt) { return ending(tool.run(Reflector(), 0, attempt.context())); };
    }
    const auto write = [inner](int&, const Attempt& attempt) { return inner(attempt); };
    Pipeline<int, Driver> pipeline;
    pipeline.required(any_policy("write"), Operation{any_effect(), write});
    if (roll(2) == 0) pipeline.if_failed("write", any_policy("stand-in"), Operation{any_effect(), write});
    pipeline.required(any_policy("then"),
                      read([this](int&, const Attempt& attempt) { return request(attempt, false); }));
    return
        [this, pipeline](const Attempt& attempt) { return ending(pipeline.run(state_, attempt.context())); };
  }

  std::mt19937 dice_;
  Effect effect_;
  std::list<Script> scripts_;
  std::list<Context> contexts_;
  std::map<std::string, int> by_key_;
  int state_ = 0;
  int applied_ = 0;
  int sent_ = 0;
  Rig rig_;
};

template <class Driver>
struct Stacks : testing::Test {
  /// Counts the seeds under which the write was sent again and then succeeded.
  static int expect_once_at_most(Effect effect) {
    const char* wanted = std::getenv("BROWNOUT_STACKS");
    int recovered = 0;
    for (unsigned seed = 0, seeds = wanted ? std::stoi(wanted) : 1000; seed < seeds && !HasFailure();
         ++seed) {
      Stack<Driver> stack(seed, effect);
      const Result<int> result = stack.run();
      EXPECT_LE(stack.applied(), 1) << "seed " << seed;
      EXPECT_TRUE(result ? stack.applied() == 1 : result.error().maybe_applied || stack.applied() == 0)
          << "seed " << seed;
      recovered += result && stack.sent() > 1;
    }
    return recovered;
  }
};
TYPED_TEST_SUITE(Stacks, Drivers, DriverName);

TYPED_TEST(Stacks, NeverApplyAnUnkeyedWriteTwice) {
  EXPECT_GT(this->expect_once_at_most(Effect::unkeyed_write), 20);
}

TYPED_TEST(Stacks, NeverApplyAKeyedWriteUnderASecondKeyOrAtASecondProvider) {
  EXPECT_GT(this->expect_once_at_most(Effect::keyed_write), 100);
}

}  // namespace
}  // namespace brownout::resilience::test
