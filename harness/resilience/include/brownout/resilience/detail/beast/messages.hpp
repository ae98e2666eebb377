#pragma once

#include <optional>
#include <string>

#include <boost/asio/error.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>
#include <brownout/resilience/detail/http_call.hpp>
#include <openssl/evp.h>

namespace brownout::resilience::detail {

namespace asio = boost::asio;

/// Turns the bytes of a connection into one reply.
class BeastReplyReader {
 public:
  BeastReplyReader(std::size_t longest_body, bool has_body)
      : longest_body_(longest_body), has_body_(has_body) {
    start_message();
  }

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
    if (!code) return reply();
    return transfer_error(
        code == asio::error::operation_aborted ? TransferFault::aborted : TransferFault::broken,
        code.message());
  }

  /// Whether the connection is fit for another request, as far as the reply says.
  bool keeps_alive() const { return parser_->is_done() && parser_->keep_alive() && unread_.empty(); }

 private:
  using HttpError = boost::beast::http::error;

  void start_message() {
    parser_.emplace();
    parser_->header_limit(longest_head);
    parser_->body_limit(longest_body_);
    parser_->skip(!has_body_);
    parser_->eager(true);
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

  std::size_t longest_body_;
  bool has_body_;
  std::optional<boost::beast::http::response_parser<boost::beast::http::string_body>> parser_;
  std::string unread_;
};

inline std::string proxy_authorization(const Proxy& proxy) {
  if (proxy.credentials.empty()) return {};
  std::string encoded((proxy.credentials.size() + 2) / 3 * 4 + 1, '\0');
  encoded.resize(EVP_EncodeBlock(reinterpret_cast<unsigned char*>(encoded.data()),
                                 reinterpret_cast<const unsigned char*>(proxy.credentials.data()),
                                 static_cast<int>(proxy.credentials.size())));
  return "Proxy-Authorization: Basic " + encoded + "\r\n";
}

inline std::string tunnel_request_bytes(const Url& url, const Proxy& proxy) {
  const std::string host = url.host.find(':') == std::string::npos ? url.host : "[" + url.host + "]";
  const std::string address = host + ":" + url.port;
  return "CONNECT " + address + " HTTP/1.1\r\nHost: " + address + "\r\n" + proxy_authorization(proxy) +
         "\r\n";
}

/// The request has been checked, so no part of it can break out of its line.
inline std::string request_bytes(const Hop& hop) {
  const HttpRequest& request = hop.request;
  const bool asks_proxy = hop.proxy && !hop.url.secure;
  std::string bytes;
  bytes.reserve(request.body.size() + 512);
  bytes.append(request.method)
      .append(" ")
      .append(asks_proxy ? hop.url.text() : hop.url.target)
      .append(" HTTP/1.1\r\n");
  if (header_value(request.headers, "Host").empty())
    bytes.append("Host: ").append(hop.url.authority).append("\r\n");
  if (asks_proxy) bytes += proxy_authorization(*hop.proxy);
  for (const auto& [name, value] : request.headers)
    bytes.append(name).append(": ").append(value).append("\r\n");
  if (!request.body.empty() || kind_of_method(request.method) != MethodKind::read)
    bytes += "Content-Length: " + std::to_string(request.body.size()) + "\r\n";
  bytes.append("\r\n").append(request.body);
  return bytes;
}

}  // namespace brownout::resilience::detail
