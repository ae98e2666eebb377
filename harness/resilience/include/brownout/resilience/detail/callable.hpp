#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <system_error>
#include <tuple>
#include <type_traits>

#include <brownout/resilience/context.hpp>
#include <brownout/resilience/operation.hpp>
#include <brownout/resilience/result.hpp>

namespace brownout::resilience::detail {

template <class T>
inline constexpr bool is_operation = false;
template <class Callable>
inline constexpr bool is_operation<Operation<Callable>> = true;

template <class Callable>
Effect effect_of(const Callable& operation) {
  static_assert(is_operation<Callable>,
                "say what the callable does: wrap it in rs::read, rs::keyed_write or rs::unkeyed_write");
  if constexpr (is_operation<Callable>) return operation.effect;
  return Effect::unkeyed_write;
}

/// A user's callable takes the attempt as its last parameter, or leaves it out.
template <class Callable, class... Arguments>
auto call(Callable& callable, const Attempt& attempt, Arguments&... arguments) {
  if constexpr (is_operation<std::remove_const_t<Callable>>) {
    return call(callable.callable, attempt, arguments...);
  } else if constexpr (std::is_invocable_v<Callable&, Arguments&..., const Attempt&>) {
    return std::invoke(callable, arguments..., attempt);
  } else {
    return std::invoke(callable, arguments...);
  }
}

template <class Callable, class... Arguments>
using Returned =
    decltype(call(std::declval<Callable&>(), std::declval<const Attempt&>(), std::declval<Arguments&>()...));

/// T, for a callable that returns T or Result<T>.
template <class T>
struct ValueIn {
  using type = T;
};
template <class T>
struct ValueIn<Result<T>> : ValueIn<T> {};
template <>
struct ValueIn<Error> : ValueIn<void> {};

template <class Callable>
using ValueOf = typename ValueIn<Returned<Callable>>::type;

/// std::function needs copies, which a callable may not allow.
template <class Callable>
std::shared_ptr<Callable> shared(Callable callable) {
  return std::make_shared<Callable>(std::move(callable));
}

template <class T>
inline constexpr bool is_result = false;
template <class T>
inline constexpr bool is_result<Result<T>> = true;

// What a callable may return that says by its value whether it failed.

inline std::optional<Error> failure_in(const std::optional<Error>& error) { return error; }

/// Also Boost's.
template <std::convertible_to<std::error_code> Code>
std::optional<Error> failure_in(const Code& returned) {
  const std::error_code code = returned;
  return code ? std::optional(Error::from_code(code, code.message())) : std::nullopt;
}

inline std::optional<Error> failure_in(std::errc code) { return failure_in(std::make_error_code(code)); }

/// What Asio's `as_tuple` gives.
template <std::convertible_to<std::error_code> Code, class... Values>
std::optional<Error> failure_in(const std::tuple<Code, Values...>& returned) {
  return failure_in(std::get<0>(returned));
}

/// A std::expected, or Boost's `result`.
template <class Expected>
  requires requires(const Expected& returned) {
    returned.has_value();
    failure_in(returned.error());
  }
std::optional<Error> failure_in(const Expected& returned) {
  return returned.has_value() ? std::nullopt : failure_in(returned.error());
}

template <class T>
concept MayHoldFailure = !std::same_as<T, Error> && requires(const T& returned) { failure_in(returned); };

/// Lets a callable return the result of a nested call, whose value converts to T or is not wanted.
template <class T, class From>
Result<T> as_result(From from) {
  if constexpr (MayHoldFailure<From>) {
    if (std::optional<Error> error = failure_in(from)) return std::move(*error);
    if constexpr (std::is_void_v<T>) {
      return {};
    } else {
      return from;
    }
  } else if constexpr (!is_result<From> || std::is_same_v<From, Result<T>>) {
    return from;
  } else if constexpr (std::is_void_v<T>) {
    return from ? Result<T>() : Result<T>(std::move(from).error());
  } else {
    return from ? Result<T>(std::move(from).value()) : Result<T>(std::move(from).error());
  }
}

/// The exception being handled. Thread cancellation has none to give, and must go on unwinding.
inline std::exception_ptr caught() {
  std::exception_ptr exception = std::current_exception();
  if (!exception) throw;
  return exception;
}

}  // namespace brownout::resilience::detail
