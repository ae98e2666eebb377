#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <type_traits>

#include <brownout/resilience/context.hpp>
#include <brownout/resilience/result.hpp>

namespace brownout::resilience::detail {

/// A user's callable takes the attempt as its last parameter, or leaves it out.
template <class Callable, class... Arguments>
auto call(Callable& callable, const Attempt& attempt, Arguments&... arguments) {
  if constexpr (std::is_invocable_v<Callable&, Arguments&..., const Attempt&>) {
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

/// Lets a callable return the result of a nested call, whose value converts to T or is not wanted.
template <class T, class From>
Result<T> as_result(From from) {
  if constexpr (std::is_same_v<From, std::optional<Error>>) {
    // What http_error returns is a failure, never a value.
    if (from) return std::move(*from);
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
