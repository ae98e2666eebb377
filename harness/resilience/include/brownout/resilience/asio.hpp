#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <utility>

#include <boost/asio/awaitable.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/this_coro.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <brownout/resilience/blocking.hpp>
#include <brownout/resilience/detail/asio_call.hpp>

// g++ 12 warns about a coroutine's own frame when a template argument is local to the user's file.
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wsubobject-linkage"
#endif

// The driver for Boost.Asio coroutines (Boost 1.81 or later). No other header needs Boost.
namespace brownout::resilience {
namespace detail {

template <class T>
struct ValueIn<asio::awaitable<T>> : ValueIn<T> {};

template <class T>
inline constexpr bool is_awaitable = false;
template <class T>
inline constexpr bool is_awaitable<asio::awaitable<T>> = true;

template <class T>
using AsioAction = std::function<asio::awaitable<Result<T>>(const Attempt&)>;

template <class T>
asio::awaitable<Result<T>> ready(Result<T> result) {
  co_return std::move(result);
}

template <class T, class Value>
asio::awaitable<Result<T>> lift(asio::awaitable<Value> task) {
  if constexpr (std::is_void_v<Value>) {
    co_await std::move(task);
    co_return Result<T>();
  } else {
    Value value = co_await std::move(task);
    co_return as_result<T>(std::move(value));
  }
}

/// Not a coroutine itself, so that each of the user's lambdas does not add one to compile.
template <class T, class Callable, class... Arguments>
asio::awaitable<Result<T>> to_awaitable(Callable& callable, const Attempt& attempt, Arguments&... arguments) {
  using Task = Returned<Callable, Arguments...>;
  if constexpr (std::is_same_v<Task, asio::awaitable<Result<T>>>) {
    return call(callable, attempt, arguments...);
  } else if constexpr (is_awaitable<Task>) {
    return lift<T>(call(callable, attempt, arguments...));
  } else {
    return ready<T>(to_result<T>(callable, attempt, arguments...));
  }
}

/// `shielded` keeps Asio's cancellation from reaching the call.
inline asio::awaitable<void> execute(Execution& execution, const Policy& policy, const Context& context,
                                     const AsioCall::Body& body, bool shielded) {
  const asio::any_io_executor executor = co_await asio::this_coro::executor;
  const asio::cancellation_state state = co_await asio::this_coro::cancellation_state;
  if (!shielded && state.cancelled() != asio::cancellation_type::none) execution.cancel();
  auto initiate = [&](auto handler) {
    const auto slot = shielded ? asio::cancellation_slot() : asio::get_associated_cancellation_slot(handler);
    // Wrapped, so that the type-erased handler does not claim the slot for itself.
    auto done = asio::bind_cancellation_slot(asio::cancellation_slot(), std::move(handler));
    std::make_shared<AsioCall>(executor, execution, policy, context, body, std::move(done))->start(slot);
  };
  co_await asio::async_initiate<const asio::use_awaitable_t<>&, void(std::exception_ptr)>(
      initiate, asio::use_awaitable);
}

template <class T>
asio::awaitable<Result<void>> keep_success(const AsioAction<T>& action, const Attempt& attempt,
                                           std::map<int, Result<T>>& successes) {
  Result<T> result = co_await action(attempt);
  if (!result) co_return std::move(result).error();
  successes.emplace(attempt.number(), std::move(result));
  co_return Result<void>();
}

template <class T>
asio::awaitable<Result<T>> run_on_asio(Policy policy, Effect effect, AsioAction<T> action, Context context,
                                       bool shielded) {
  Execution execution(policy, effect, context);
  std::map<int, Result<T>> successes;
  const AsioCall::Body body = [&](const Attempt& attempt) {
    return keep_success<T>(action, attempt, successes);
  };
  co_await execute(execution, policy, context, body, shielded);
  if (execution.winner() == 0) co_return execution.take_error();
  co_return std::move(successes.at(execution.winner()));
}

template <class T>
asio::awaitable<void> hand_over(asio::awaitable<Result<T>> task, std::function<void(Result<T>)> settle) {
  Result<T> result = co_await std::move(task);
  settle(std::move(result));
}

}  // namespace detail

/// Calls the operation under the policy. Its callable may take a `const Attempt&`, and returns an awaitable
/// of T or of Result<T>. Attempts run on a strand of the caller's executor.
///
/// An attempt that must end gets Asio's terminal cancellation, and `attempt.stop()`; the call completes once
/// all its attempts have. Asio's cancellation of the caller cancels the call. With `context.clock` set, all
/// waiting goes through that clock, whose alarms then own the call: drop them before the executor's context.
template <class Callable>
boost::asio::awaitable<Result<detail::ValueOf<Callable>>> async_run(Policy policy, Callable operation,
                                                                    Context context = Context()) {
  using T = detail::ValueOf<Callable>;
  const Effect effect = detail::effect_of(operation);
  // Shared, because a std::function cannot hold a callable that only moves.
  auto action = [held = detail::shared(std::move(operation))](const Attempt& attempt) {
    return detail::to_awaitable<T>(*held, attempt);
  };
  return detail::run_on_asio<T>(std::move(policy), effect, std::move(action), std::move(context), false);
}

/// Selects the Asio driver for Fallback, Pipeline, Rollback and ReflectingTool. Its members are how those
/// reach a driver, and are not for users.
struct Asio {
  template <class T>
  using Task = boost::asio::awaitable<T>;
  using Job = Task<void>;
  /// It has no default, so that it cannot be left out.
  struct Executor {
    template <std::convertible_to<boost::asio::any_io_executor> Given>
    Executor(Given given) : any(std::move(given)) {}

    boost::asio::any_io_executor any;
  };
  static constexpr bool hedges_on_threads = false;

  template <class T>
  static Task<Result<T>> yielding(Task<Result<void>> task, T value) {
    Result<void> result = co_await std::move(task);
    if (!result) co_return std::move(result).error();
    co_return std::move(value);
  }

  template <class T, class Callable, class... Arguments>
  static Task<Result<T>> invoke(Callable& callable, const Attempt& attempt, Arguments&... arguments) {
    return detail::to_awaitable<T>(callable, attempt, arguments...);
  }

  template <class T>
  static Job job(Policy policy, Effect effect, std::function<Task<Result<T>>(const Attempt&)> action,
                 Context context, std::function<void(Result<T>)> settle) {
    auto task =
        detail::run_on_asio<T>(std::move(policy), effect, std::move(action), std::move(context), false);
    return detail::hand_over<T>(std::move(task), std::move(settle));
  }

  static Job undo_job(Policy policy, std::function<Task<Result<void>>(const Attempt&)> action,
                      Context context, std::function<void(Result<void>)> settle) {
    auto task = detail::run_on_asio<void>(std::move(policy), Effect::keyed_write, std::move(action),
                                          std::move(context), true);
    return detail::hand_over<void>(std::move(task), std::move(settle));
  }

  template <class Machine>
  static void detach(const Executor& executor, Machine machine) {
    boost::asio::co_spawn(executor.any, drive(std::move(machine)), boost::asio::detached);
  }

  template <class Machine>
  static Task<typename Machine::Outcome> drive(Machine machine) {
    // A cancelled coroutine throws at its next co_await, which would skip the undos.
    const bool throws = co_await boost::asio::this_coro::throw_if_cancelled();
    co_await boost::asio::this_coro::throw_if_cancelled(false);
    std::exception_ptr escaped;
    try {
      for (std::optional<Job> job; (job = machine.next()).has_value();) co_await std::move(*job);
    } catch (...) {
      escaped = std::current_exception();
    }
    co_await boost::asio::this_coro::throw_if_cancelled(throws);
    if (escaped) std::rethrow_exception(escaped);
    co_return machine.finish();
  }
};

}  // namespace brownout::resilience

#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic pop
#endif
