#include "mocks/http/v1/fetch.hpp"

#include <fmt/format.h>

#include "core/base/strings.hpp"
#include "mocks/http/forward_proxy.hpp"
#include "mocks/limits.hpp"
#include "mocks/websocket/frames.hpp"

namespace brownout {
namespace {

/// A proxy takes a plain request itself. All else goes through a tunnel.
bool is_addressed_to_proxy(const Origin& origin, const Request& request) {
  return origin.via && !origin.tls && !asks_for_websocket(request.head);
}

std::string request_head(const Origin& origin, const Request& request) {
  const bool to_proxy = is_addressed_to_proxy(origin, request);
  std::string head = fmt::format("{} {}{}{} HTTP/1.1\r\nHost: {}\r\n", request.head.method,
                                 to_proxy ? "http://" + origin.authority : "", origin.base_path,
                                 origin_form(request.head.target), origin.authority);
  Pairs headers = headers_to_pass_on(request);
  if (to_proxy && !origin.via->authorization.empty())
    headers.emplace_back("Proxy-Authorization", origin.via->authorization);
  if (asks_for_websocket(request.head)) {
    set_headers(headers, {{"Connection", "Upgrade"}, {"Upgrade", "websocket"}});
    // Compressed messages could not be read.
    erase_header(headers, "Sec-WebSocket-Extensions");
  }
  append_headers(head, headers);
  return head + "\r\n";
}

}  // namespace

Fetch::Fetch(Network& network, const Origin& origin, const TlsContext& trust, const Request& request,
             Handlers handlers)
    : Fetching(is_addressed_to_proxy(origin, request) ? connect_to(network, *origin.via)
                                                      : connect_to(network, origin),
               std::move(handlers)),
      reader_(request.head.method == "HEAD" ? MessageReader::Kind::reply_to_head
                                            : MessageReader::Kind::reply),
      rest_(request.rest),
      may_upgrade_(asks_for_websocket(request.head)) {
  if (origin.tls) stream_ = tls_client(std::move(stream_), trust, origin.address.host);
  stream_->start(*this);
  stream_->write(request_head(origin, request) + request.body);
  if (rest_ && std::fseek(rest_.get(), 0, SEEK_SET) == 0) on_drained();
}

void Fetch::send_more(std::string_view piece, bool /*is_last*/) {
  if (!stream_) return;
  // Its client is not slowed down, so a server that does not read is given up.
  stream_->backlog() > limits::body_in_memory ? stream_->reset() : stream_->write(piece);
}

void Fetch::on_drained() {
  while (rest_ && stream_->backlog() == 0) stream_->write(next_block(rest_));
}

void Fetch::on_bytes(std::string_view bytes) {
  using Found = MessageReader::Found;
  if (is_upgraded_) return handlers_.on_body(bytes);
  const std::string joined = unread_.empty() ? "" : std::exchange(unread_, {}).append(bytes);
  if (!joined.empty()) bytes = joined;
  for (auto found = reader_.read(bytes); found != Found::nothing_yet; found = reader_.read(bytes)) {
    if (found == Found::head) {
      is_upgraded_ = may_upgrade_ && reader_.head().status == switching_protocols;
      interim_ = reader_.head().status < 200 && !is_upgraded_;
      if (!interim_) handlers_.on_head(reader_.head());
      if (is_upgraded_) return handlers_.on_body(bytes);
    } else if (found == Found::body) {
      handlers_.on_body(reader_.piece());
    } else if (found != Found::end) {
      return finish(FetchError::not_http, "the reply is not HTTP: " + reader_.problem());
    } else if (!interim_) {
      return finish(FetchError::none, "");
    }
  }
  unread_ = bytes;
}

void Fetch::on_end(StreamEnd how, std::string_view why) {
  if (how == StreamEnd::closed && (is_upgraded_ || reader_.ends_with_stream()))
    return finish(FetchError::none, "");
  finish(how == StreamEnd::unreachable ? FetchError::unreachable : FetchError::broken,
         why.empty() ? "the connection closed before the reply was whole" : why);
}

}  // namespace brownout
