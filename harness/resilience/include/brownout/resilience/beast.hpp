#pragma once

#include <brownout/resilience.hpp>
#include <brownout/resilience/detail/beast/connect.hpp>
#include <brownout/resilience/detail/beast/pool.hpp>

// HTTP for Asio coroutines, on Beast and OpenSSL. Link brownout::beast. It is all in headers, so that it is
// compiled with the Boost of the program that uses it.
namespace brownout::resilience {
namespace detail {

inline asio::awaitable<Result<HttpReply>> attempt_on_beast(const HttpCall& call) {
  const asio::any_io_executor executor = co_await asio::this_coro::executor;
  auto& pool = asio::use_service<BeastPool>(asio::query(executor, asio::execution::context));
  HttpAttempt hops(call);
  while (true) {
    const Hop& hop = hops.hop();
    std::string route = BeastPool::route_of(hop);
    Result<std::shared_ptr<BeastConnection>> connection = pool.take(route, hop.longest_idle);
    if (!connection.value()) connection = co_await connect_in_time(hop, call.context.clock);
    if (!connection) co_return *hops.take(std::move(connection).error());
    BeastReplyReader reader(hop.request.longest_reply, hop.request.method != "HEAD");
    Result<HttpReply> reply = co_await connection.value()->exchange(request_bytes(hop), reader);
    if (reply && connection.value()->is_fit(reader))
      pool.put(std::move(route), std::move(connection).value());
    if (auto result = hops.take(std::move(reply))) co_return std::move(*result);
  }
}

inline asio::awaitable<Result<HttpReply>> perform_on_beast(Result<HttpCall> prepared) {
  if (!prepared) co_return std::move(prepared).error();
  const HttpCall& call = prepared.value();
  const Operation try_once{call.effect, [&call] { return attempt_on_beast(call); }};
  Result<HttpReply> result = co_await async_run(call.policy, try_once, call.context);
  co_return result;
}

}  // namespace detail

namespace beast {

/// Sends the request under the policy, and gives a whole reply of a good status, or an error. An attempt has
/// 30 s unless a timeout or a deadline is set.
inline boost::asio::awaitable<Result<HttpReply>> send(const Policy& policy, const HttpRequest& request,
                                                      const Context& context = detail::plain_context()) {
  return detail::perform_on_beast(detail::prepare_call(request, policy, context));
}

/// Sends it once, with the key and the time limit of an attempt under another policy, such as a pipeline's
/// step.
inline boost::asio::awaitable<Result<HttpReply>> send(const Attempt& attempt, const HttpRequest& request) {
  return detail::perform_on_beast(detail::prepare_attempt(request, attempt));
}

}  // namespace beast
}  // namespace brownout::resilience
