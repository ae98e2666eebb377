#pragma once

#include <sys/socket.h>

#include <array>
#include <memory>
#include <optional>
#include <string>

#include <boost/asio/awaitable.hpp>
#include <boost/asio/bind_executor.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/write.hpp>
#include <brownout/resilience/detail/beast/messages.hpp>
#include <brownout/resilience/detail/beast/tls.hpp>

namespace brownout::resilience::detail {

/// A connection of HTTP/1.1. One attempt uses it at a time, on that attempt's strand, and Asio's cancellation
/// ends whatever it is doing.
class BeastConnection : public std::enable_shared_from_this<BeastConnection> {
 public:
  explicit BeastConnection(asio::ip::tcp::socket socket)
      : socket_(std::move(socket)), written_(socket_.get_executor(), never) {}

  asio::awaitable<std::optional<Error>> start_tls(const Hop& hop) {
    const Result<TlsContext> context = tls_context_for(hop.request);
    if (!context) co_return context.error();
    tls_context_ = context.value();
    SSL* session = tls_.emplace(socket_, *tls_context_).native_handle();
    if (!expect_host(session, hop.url.host))
      co_return transfer_error(TransferFault::certificate, "the host's name is not fit for TLS");
    co_await tls_->async_handshake(asio::ssl::stream_base::client, token_);
    if (const long verdict = SSL_get_verify_result(session); verdict != X509_V_OK)
      co_return transfer_error(TransferFault::certificate, X509_verify_cert_error_string(verdict));
    if (code_) co_return transfer_error(TransferFault::unreachable, code_.message());
    co_return std::nullopt;
  }

  /// It reads while it writes, since a server may refuse a request before it has taken all of it.
  asio::awaitable<Result<HttpReply>> exchange(std::string request, BeastReplyReader& reader) {
    // A write that is still under way would keep the connection alive.
    const auto end_write = [](BeastConnection* self) {
      if (self->sending_ == Sending::under_way)
        self->socket_ = asio::ip::tcp::socket(self->socket_.get_executor());
    };
    const std::unique_ptr<BeastConnection, decltype(end_write)> at_exit(this, end_write);
    start_writing(co_await asio::this_coro::executor, std::move(request));
    std::optional<Result<HttpReply>> result;
    while (!result) {
      const std::size_t size = co_await read_some();
      result = reader.take({room_.data(), size});
      if (!result && code_) result = reader.end(code_);
    }
    // A success holds only for the whole request.
    if (*result && result->value().status < 300 && sending_ == Sending::under_way) {
      co_await written_.async_wait(token_);
      if (sending_ == Sending::under_way) co_return transfer_error(TransferFault::aborted, code_.message());
    }
    co_return std::move(*result);
  }

  /// For another request, after the reply that `reader` has read.
  bool is_fit(const BeastReplyReader& reader) const {
    return sending_ == Sending::done && reader.keeps_alive();
  }

  /// A server that has sent anything to an idle connection is closing it.
  bool is_quiet() {
    char byte = 0;
    return ::recv(socket_.native_handle(), &byte, 1, MSG_PEEK | MSG_DONTWAIT) < 0 && errno == EAGAIN;
  }

 private:
  enum class Sending { under_way, done, failed };

  void start_writing(const asio::any_io_executor& strand, std::string request) {
    outgoing_ = std::move(request);
    sending_ = Sending::under_way;
    auto ended =
        asio::bind_executor(strand, [self = shared_from_this()](boost::system::error_code code, std::size_t) {
          self->sending_ = code ? Sending::failed : Sending::done;
          std::string().swap(self->outgoing_);
          self->written_.cancel();
        });
    if (tls_) return asio::async_write(*tls_, asio::buffer(outgoing_), std::move(ended));
    asio::async_write(socket_, asio::buffer(outgoing_), std::move(ended));
  }

  asio::awaitable<std::size_t> read_some() {
    return tls_ ? tls_->async_read_some(asio::buffer(room_), token_)
                : socket_.async_read_some(asio::buffer(room_), token_);
  }

  asio::ip::tcp::socket socket_;
  asio::steady_timer written_;  ///< never expires, and is cancelled when the request has gone
  TlsContext tls_context_;
  std::optional<asio::ssl::stream<asio::ip::tcp::socket&>> tls_;
  boost::system::error_code code_;
  asio::redirect_error_t<asio::use_awaitable_t<>> token_{asio::use_awaitable, code_};
  std::string outgoing_;
  Sending sending_ = Sending::done;
  std::array<char, std::size_t{64} << 10> room_{};
};

}  // namespace brownout::resilience::detail
