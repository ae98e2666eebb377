#pragma once

#include <functional>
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

/// The exception being handled. Thread cancellation has none to give, and must go on unwinding.
inline std::exception_ptr caught() {
  std::exception_ptr exception = std::current_exception();
  if (!exception) throw;
  return exception;
}

}  // namespace brownout::resilience::detail
