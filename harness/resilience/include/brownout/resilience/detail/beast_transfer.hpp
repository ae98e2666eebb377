#pragma once

#include <limits>
#include <optional>
#include <string>

#include <boost/asio/redirect_error.hpp>
#include <boost/asio/ssl/context.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>
#include <brownout/resilience/detail/http_call.hpp>
#include <brownout/resilience/resolve.hpp>

namespace brownout::resilience::detail {

/// Turns the bytes of a connection into one reply.
class BeastReplyReader {
 public:
  explicit BeastReplyReader(const HttpRequest& request) : request_(request) { start_message(); }

  /// Nothing until the reply is whole, or cannot be.
  std::optional<Result<HttpReply>> take(std::string_view bytes) {
    unread_ += bytes;
    while (!unread_.empty()) {
      boost::system::error_code code;
      unread_.erase(0, parser_->put(asio::buffer(unread_), code));
      if (code == HttpError::need_more) {
        if (unread_.size() <= longest_head) break;
        code = HttpError::header_limit;
      }
      if (code) return failure(code);
      if (!parser_->is_done()) continue;
      if (parser_->get().result_int() >= 200) return reply();
      start_message();
    }
    return std::nullopt;
  }

  /// Only an orderly close ends a body that has no stated length.
  Result<HttpReply> end(boost::system::error_code code) {
    if (code == asio::error::eof && parser_->is_header_done()) parser_->put_eof(code);
    if (code) return transfer_error(TransferFault::broken, code.message());
    return reply();
  }

 private:
  using HttpError = boost::beast::http::error;

  void start_message() {
    parser_.emplace();
    parser_->header_limit(longest_head);
    parser_->body_limit(request_.longest_reply);
    parser_->skip(request_.method == "HEAD");
  }

  static Error failure(const boost::system::error_code& code) {
    const bool too_long = code == HttpError::body_limit || code == HttpError::header_limit;
    return too_long ? transfer_error(TransferFault::too_long, "the reply is too long")
                    : transfer_error(TransferFault::not_http, code.message());
  }

  HttpReply reply() {
    auto& message = parser_->get();
    HttpReply whole{.status = static_cast<int>(message.result_int()), .body = std::move(message.body())};
    for (const auto& field : message) whole.headers.emplace_back(field.name_string(), field.value());
    return whole;
  }

  const HttpRequest& request_;
  std::optional<boost::beast::http::response_parser<boost::beast::http::string_body>> parser_;
  std::string unread_;
};

/// The request has been checked, so no part of it can break out of its line.
inline std::string request_bytes(const HttpCall& call) {
  const HttpRequest& request = call.request;
  std::string bytes = request.method + " " + call.url.target + " HTTP/1.1\r\nConnection: close\r\n";
  if (header_value(request.headers, "Host").empty()) bytes += "Host: " + call.url.authority + "\r\n";
  for (const auto& [name, value] : request.headers)
    bytes.append(name).append(": ").append(value).append("\r\n");
  if (!request.body.empty() || kind_of_method(request.method) != MethodKind::read)
    bytes += "Content-Length: " + std::to_string(request.body.size()) + "\r\n";
  return bytes + "\r\n" + request.body;
}

/// Null if the file cannot be read. The system's store is read once, and kept past the program's exit.
inline std::shared_ptr<asio::ssl::context> tls_context_for(const std::string& ca_file) {
  const auto make = [&ca_file] {
    auto context = std::make_shared<asio::ssl::context>(asio::ssl::context::tls_client);
    context->set_verify_mode(asio::ssl::verify_peer);
    const int loaded =
        ca_file.empty() ? SSL_CTX_set_default_verify_paths(context->native_handle())
                        : SSL_CTX_load_verify_locations(context->native_handle(), ca_file.c_str(), nullptr);
    return loaded == 1 ? context : nullptr;
  };
  if (!ca_file.empty()) return make();
  static const auto* const system = new std::shared_ptr<asio::ssl::context>(make());
  return *system;
}

/// One request on a connection of its own. Asio's cancellation ends it wherever it stands.
class BeastTransfer {
 public:
  BeastTransfer(const asio::any_io_executor& executor, const HttpCall& call)
      : call_(call), socket_(executor) {}

  asio::awaitable<std::optional<Error>> connect() {
    const std::vector<asio::ip::tcp::endpoint> endpoints =
        co_await async_resolve(call_.url.host, call_.url.port);
    for (const asio::ip::tcp::endpoint& endpoint : endpoints) {
      socket_ = asio::ip::tcp::socket(socket_.get_executor());
      co_await socket_.async_connect(endpoint, token_);
      if (!code_) break;
    }
    if (!code_ && call_.url.secure) {
      if (!prepare_tls())
        co_return transfer_error(TransferFault::certificate, "cannot load the trusted certificates");
      co_await tls_->async_handshake(asio::ssl::stream_base::client, token_);
      if (const long verdict = SSL_get_verify_result(tls_->native_handle()); verdict != X509_V_OK)
        co_return transfer_error(TransferFault::certificate, X509_verify_cert_error_string(verdict));
    }
    if (code_) co_return transfer_error(TransferFault::unreachable, code_.message());
    co_return std::nullopt;
  }

  asio::awaitable<Result<HttpReply>> exchange() {
    const std::string bytes = request_bytes(call_);
    // A server may refuse a request and close before it has read all of it, so a failed write still reads.
    for (std::size_t sent = 0; sent < bytes.size() && !code_;)
      sent += co_await write(asio::buffer(bytes) + sent);
    BeastReplyReader reader(call_.request);
    std::string piece(std::size_t{64} << 10, '\0');
    while (true) {
      const std::size_t size = co_await read(asio::buffer(piece));
      if (auto result = reader.take(std::string_view(piece).substr(0, size))) co_return std::move(*result);
      if (code_) co_return reader.end(code_);
    }
  }

 private:
  bool prepare_tls() {
    tls_context_ = tls_context_for(call_.request.ca_file);
    if (!tls_context_) return false;
    SSL* session = tls_.emplace(socket_, *tls_context_).native_handle();
    const char* host = call_.url.host.c_str();
    if (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(session), host) == 1) return true;
    return SSL_set1_host(session, host) == 1 && SSL_set_tlsext_host_name(session, host) == 1;
  }

  asio::awaitable<std::size_t> write(asio::const_buffer bytes) {
    return tls_ ? tls_->async_write_some(bytes, token_) : socket_.async_write_some(bytes, token_);
  }

  asio::awaitable<std::size_t> read(asio::mutable_buffer room) {
    return tls_ ? tls_->async_read_some(room, token_) : socket_.async_read_some(room, token_);
  }

  const HttpCall& call_;
  boost::system::error_code code_;
  asio::redirect_error_t<asio::use_awaitable_t<>> token_{asio::use_awaitable, code_};
  asio::ip::tcp::socket socket_;
  std::shared_ptr<asio::ssl::context> tls_context_;
  std::optional<asio::ssl::stream<asio::ip::tcp::socket&>> tls_;
};

inline asio::awaitable<Result<HttpReply>> attempt_on_beast(const HttpCall& call) {
  const asio::any_io_executor executor = co_await asio::this_coro::executor;
  BeastTransfer transfer(executor, call);
  std::optional<Error> unconnected = co_await transfer.connect();
  if (unconnected) co_return std::move(*unconnected);
  Result<HttpReply> reply = co_await transfer.exchange();
  if (!reply) co_return reply;
  co_return judge_reply(call.request, std::move(reply).value(), clock_of(call.context).date());
}

}  // namespace brownout::resilience::detail
