#pragma once

#include <list>
#include <memory>
#include <vector>

#include <brownout/resilience/detail/beast/connection.hpp>
#include <brownout/resilience/resolve.hpp>

namespace brownout::resilience::detail {

/// Tries each address a moment after the one before, or as soon as that fails, and keeps the first that
/// answers (RFC 8305). It must run on a strand.
inline asio::awaitable<Result<asio::ip::tcp::socket>> connect_to_any(
    std::vector<asio::ip::tcp::endpoint> addresses) {
  struct Race {
    explicit Race(const asio::any_io_executor& executor) : bell(executor) {}

    asio::steady_timer bell;
    std::list<asio::ip::tcp::socket> sockets = {};
    asio::ip::tcp::socket* winner = nullptr;
    std::size_t failures = 0;
    boost::system::error_code last_failure = {};
  };
  const asio::any_io_executor executor = co_await asio::this_coro::executor;
  const auto race = std::make_shared<Race>(executor);
  boost::system::error_code rung;
  while (!race->winner && race->failures < addresses.size()) {
    const std::size_t next = race->sockets.size();
    if (next < addresses.size()) {
      asio::ip::tcp::socket& socket = race->sockets.emplace_back(executor);
      socket.async_connect(addresses[next],
                           [&socket, weak = std::weak_ptr(race)](boost::system::error_code code) {
                             const std::shared_ptr<Race> open = weak.lock();
                             if (!open || open->winner) return;
                             if (code) {
                               ++open->failures;
                               open->last_failure = code;
                             } else {
                               open->winner = &socket;
                             }
                             open->bell.cancel();
                           });
    }
    race->bell.expires_at(next + 1 < addresses.size()
                              ? std::chrono::steady_clock::now() + std::chrono::milliseconds(250)
                              : never);
    co_await race->bell.async_wait(asio::redirect_error(asio::use_awaitable, rung));
  }
  if (!race->winner) co_return transfer_error(TransferFault::unreachable, race->last_failure.message());
  race->winner->set_option(asio::ip::tcp::no_delay(true));
  co_return std::move(*race->winner);
}

inline asio::awaitable<std::optional<Error>> open_tunnel(BeastConnection& connection, const Hop& hop) {
  BeastReplyReader reader(hop.request.longest_reply, false);
  const Result<HttpReply> reply =
      co_await connection.exchange(tunnel_request_bytes(hop.url, *hop.proxy), reader);
  if (!reply) co_return reply.error();
  if (reply.value().status >= 300) co_return tunnel_error(reply.value().status);
  co_return std::nullopt;
}

inline asio::awaitable<Result<std::shared_ptr<BeastConnection>>> open_connection(const Hop& hop) {
  if (hop.proxy && hop.proxy->scheme != "http")
    co_return Error::permanent("invalid_request", "the Beast adapter can use only an http:// proxy");
  const std::string& host = hop.proxy ? hop.proxy->host : hop.url.host;
  const std::string& port = hop.proxy ? hop.proxy->port : hop.url.port;
  std::vector<asio::ip::tcp::endpoint> addresses = co_await async_resolve(host, port);
  Result<asio::ip::tcp::socket> socket = co_await connect_to_any(std::move(addresses));
  if (!socket) co_return std::move(socket).error();
  auto connection = std::make_shared<BeastConnection>(std::move(socket).value());
  std::optional<Error> error;
  if (hop.url.secure && hop.proxy) error = co_await open_tunnel(*connection, hop);
  if (hop.url.secure && !error) error = co_await connection->start_tls(hop);
  if (error) co_return std::move(*error);
  co_return connection;
}

/// However it fails, even by a cancellation, the request has not been sent.
inline asio::awaitable<Result<std::shared_ptr<BeastConnection>>> connect_in_time(const Hop& hop,
                                                                                 Clock* clock) {
  const Policy limit({.retry = {.attempts = 1}, .timeout = hop.request.connect_timeout});
  const auto open = read([&hop] { return open_connection(hop); });
  const Context context{.clock = clock};
  Result<std::shared_ptr<BeastConnection>> connection = co_await async_run(limit, open, context);
  if (connection) co_return connection;
  Error error = std::move(connection).error();
  if (error.type == "timeout" || error.kind == ErrorKind::cancelled) co_return connect_timeout_error();
  error.maybe_applied = false;
  co_return error;
}

}  // namespace brownout::resilience::detail
