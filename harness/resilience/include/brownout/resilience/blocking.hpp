#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <utility>

#include <brownout/resilience/context.hpp>
#include <brownout/resilience/detail/callable.hpp>
#include <brownout/resilience/detail/execution.hpp>
#include <brownout/resilience/detail/immortal.hpp>
#include <brownout/resilience/policy.hpp>
#include <brownout/resilience/result.hpp>

namespace brownout::resilience {
namespace detail {

/// Requests a stop at a moment, or as soon as the call is cancelled.
class TimeLimit {
 public:
  TimeLimit(const Context& context, Moment until);
  TimeLimit(const TimeLimit&) = delete;
  TimeLimit& operator=(const TimeLimit&) = delete;
  ~TimeLimit();

  std::stop_token token() const { return source_.get_token(); }

 private:
  Clock& clock_;
  std::stop_source source_;
  std::stop_callback<std::function<void()>> on_cancel_;
  Clock::AlarmId alarm_;
};

/// Obeys an order to wait.
void block(const Execution& execution, const Context& context, Moment until);

/// Drives the execution with each attempt on a thread of its own, and joins them all.
void race(Execution& execution, const Context& context,
          const std::function<Result<void>(const Attempt&)>& attempt);

template <class T, class Callable, class... Arguments>
Result<T> to_result(Callable& callable, const Attempt& attempt, Arguments&... arguments) {
  if constexpr (std::is_void_v<Returned<Callable, Arguments...>>) {
    call(callable, attempt, arguments...);
    return Result<T>();
  } else if constexpr (std::is_same_v<Returned<Callable, Arguments...>, T> && !MayHoldFailure<T>) {
    return call(callable, attempt, arguments...);
  } else {
    return as_result<T>(call(callable, attempt, arguments...));
  }
}

template <class Callable>
Result<ValueOf<Callable>> guarded(const Policy& policy, Callable& callable, const Attempt& attempt) {
  try {
    return to_result<ValueOf<Callable>>(callable, attempt);
  } catch (...) {
    return classify(caught(), policy.options().classify);
  }
}

template <class Callable>
Result<ValueOf<Callable>> run_hedged(const Policy& policy, Callable& callable, const Context& context) {
  Execution execution(policy, effect_of(callable), context);
  std::mutex mutex;
  std::map<int, Result<ValueOf<Callable>>> successes;
  race(execution, context, [&](const Attempt& attempt) -> Result<void> {
    auto result = guarded(policy, callable, attempt);
    if (!result) return std::move(result).error();
    const std::lock_guard lock(mutex);
    successes.emplace(attempt.number(), std::move(result));
    return {};
  });
  if (execution.winner() == 0) return execution.take_error();
  return std::move(successes.at(execution.winner()));
}

inline const Context& plain_context() { return immortal<Context>(); }

}  // namespace detail

/// Calls the operation under the policy, on this thread (with a hedge, on one thread for each attempt).
/// Its callable may take a `const Attempt&`, and returns a T or a Result<T>, or throws.
///
/// Nothing can interrupt a callable. At a timeout `attempt.stop()` is requested, and `run` waits for what the
/// callable then says: a value is a success however late it is, and a failure counts as the timeout.
template <class Callable>
Result<detail::ValueOf<Callable>> run(const Policy& policy, Callable&& operation,
                                      const Context& context = detail::plain_context()) {
  using detail::Order;
  if (policy.options().hedge) return detail::run_hedged(policy, operation, context);
  detail::Execution execution(policy, detail::effect_of(operation), context);
  for (Order order = execution.next(); order.what != Order::finish; order = execution.next()) {
    if (order.what == Order::wait) detail::block(execution, context, order.until);
    if (order.what != Order::start) continue;
    std::optional<detail::TimeLimit> limit;
    if (order.until != never) limit.emplace(context, order.until);
    const Attempt attempt = execution.attempt_for(order, limit ? limit->token() : context.stop);
    auto result = detail::guarded(policy, operation, attempt);
    if (result) {
      execution.succeeded(order.attempt);
      return result;
    }
    execution.failed(order.attempt, std::move(result).error());
  }
  return execution.take_error();
}

/// Selects the blocking driver for Fallback, Pipeline, Rollback and ReflectingTool. Its members are how
/// those reach a driver, and are not for users.
struct Blocking {
  template <class T>
  using Task = T;
  using Job = std::function<void()>;
  struct Executor {};
  static constexpr bool hedges_on_threads = true;

  /// The task's failure, or else `value`.
  template <class T>
  static Result<T> yielding(Result<void> task, T value) {
    if (!task) return std::move(task).error();
    return value;
  }

  template <class T, class Callable, class... Arguments>
  static Result<T> invoke(Callable& callable, const Attempt& attempt, Arguments&... arguments) {
    return detail::to_result<T>(callable, attempt, arguments...);
  }

  template <class T>
  static Job job(Policy policy, Effect effect, std::function<Result<T>(const Attempt&)> action,
                 Context context, std::function<void(Result<T>)> settle) {
    return [policy = std::move(policy), operation = Operation{effect, std::move(action)},
            context = std::move(context),
            settle = std::move(settle)] { settle(run(policy, operation, context)); };
  }

  /// An undo's context has no stop, so there is nothing else to shield it from.
  static Job undo_job(Policy policy, std::function<Result<void>(const Attempt&)> action, Context context,
                      std::function<void(Result<void>)> settle) {
    return job<void>(std::move(policy), Effect::keyed_write, std::move(action), std::move(context),
                     std::move(settle));
  }

  /// For a machine whose outcome nobody waits for.
  template <class Machine>
  static void detach(Executor /*executor*/, Machine machine) {
    drive(std::move(machine));
  }

  template <class Machine>
  static typename Machine::Outcome drive(Machine machine) {
    while (const std::optional<Job> job = machine.next()) (*job)();
    return machine.finish();
  }
};

}  // namespace brownout::resilience
