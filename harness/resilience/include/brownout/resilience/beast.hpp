#pragma once

#include <brownout/resilience.hpp>
#include <brownout/resilience/detail/beast_transfer.hpp>

// HTTP for Asio coroutines, on Beast and OpenSSL. Link brownout::beast. It is all in headers, so that it is
// compiled with the Boost of the program that uses it.
namespace brownout::resilience {
namespace detail {

inline asio::awaitable<Result<HttpReply>> perform_on_beast(Result<HttpCall> prepared, bool nested) {
  if (!prepared) co_return std::move(prepared).error();
  const HttpCall& call = prepared.value();
  const auto try_once = [&call] { return attempt_on_beast(call); };
  Result<HttpReply> result = co_await async_run(call.policy, try_once, call.context);
  if (nested) co_return for_outer_policy(call, std::move(result));
  co_return result;
}

}  // namespace detail

namespace beast {

/// Sends the request under the policy, and gives a whole reply of a good status, or an error. An attempt has
/// 30 s unless a timeout or a deadline is set.
inline boost::asio::awaitable<Result<HttpReply>> send(const Policy& policy, const HttpRequest& request,
                                                      const Context& context = detail::plain_context()) {
  return detail::perform_on_beast(detail::prepare_call(request, policy, context), false);
}

/// Sends it once, with the key and the time limit of an attempt under another policy, such as a pipeline's
/// step.
inline boost::asio::awaitable<Result<HttpReply>> send(const Attempt& attempt, const HttpRequest& request) {
  return detail::perform_on_beast(detail::prepare_attempt(request, attempt), true);
}

}  // namespace beast
}  // namespace brownout::resilience
