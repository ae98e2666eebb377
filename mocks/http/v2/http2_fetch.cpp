#include "mocks/http/v2/http2_fetch.hpp"

#include <charconv>

#include "mocks/http/forward_proxy.hpp"
#include "mocks/http/grpc_frames.hpp"
#include "mocks/limits.hpp"

namespace brownout {

Http2Fetch::Http2Fetch(Network& network, const Origin& origin, const TlsContext& trust,
                       const Request& request, Handlers handlers)
    : Fetching(connect_to(network, origin), std::move(handlers)),
      origin_(origin),
      request_(request),
      body_{request.body},
      rest_(request.rest),
      may_write_(!origin.tls),
      has_all_of_request_(!request.is_open) {
  if (rest_) std::ignore = std::fseek(rest_.get(), 0, SEEK_SET);
  if (origin.tls) stream_ = tls_client(std::move(stream_), trust, origin.address.host, Http2Offer::always);
  stream_->start(*this);
  send_frames();
}

void Http2Fetch::send_more(std::string_view piece, bool is_last) {
  more_ += piece;
  has_all_of_request_ = is_last;
  send_frames();
}

void Http2Fetch::on_secured(bool agreed_on_http2) {
  if (!agreed_on_http2) return finish(FetchError::not_http2, "it does not speak HTTP/2");
  may_write_ = true;
  send_frames();
}

void Http2Fetch::on_settings() {
  if (id_ != 0) return;
  const std::string target = origin_.base_path + origin_form(request_.head.target);
  Pairs headers = headers_to_pass_on(request_);
  if (is_grpc(headers)) {
    erase_header(headers, "Content-Length");
    headers.emplace_back("te", "trailers");
  }
  Http2Session::Fields fields{{":method", request_.head.method},
                              {":scheme", origin_.tls ? "https" : "http"},
                              {":authority", origin_.authority},
                              {":path", target}};
  add_end_to_end_fields(fields, headers);
  const bool has_body = request_.is_open || !request_.body.empty();
  id_ = session_.request(fields, has_body ? &body_ : nullptr);
}

void Http2Fetch::on_header(StreamId, std::string_view name, std::string_view value) {
  head_size_ += name.size() + value.size();
  if (head_size_ > limits::head_bytes) {
    outcome_ = FetchError::not_http;
  } else if (name == ":status") {
    std::from_chars(value.begin(), value.end(), head_.status);
  } else {
    if (name == "content-length") std::from_chars(value.begin(), value.end(), head_.length.emplace());
    head_.headers.emplace_back(name, value);
  }
}

void Http2Fetch::on_headers_end(StreamId id, bool ends_stream) {
  Head head = std::exchange(head_, {});
  head_size_ = 0;
  if (outcome_) return;
  if (has_head_) return handlers_.on_trailers(head.headers);
  if (head.status < 200) return;
  has_head_ = true;
  head.stream = id;
  if (ends_stream && !head.length && request_.head.method != "HEAD") head.length = 0;
  handlers_.on_head(head);
}

void Http2Fetch::on_data(StreamId id, std::string_view piece) {
  session_.consume(id, piece.size());
  if (!outcome_) handlers_.on_body(piece);
}

void Http2Fetch::on_bytes(std::string_view bytes) {
  // A server of HTTP/1 answers the opening with an error of its own.
  if (id_ == 0 && bytes.starts_with('H')) return finish(FetchError::not_http2, "it does not speak HTTP/2");
  is_reading_ = true;
  const std::string_view problem = session_.receive(bytes);
  is_reading_ = false;
  if (problem.empty()) send_frames();
  if (outcome_) return finish(*outcome_, outcome_ == FetchError::none ? "" : "the stream was reset");
  if (!problem.empty() || session_.is_over()) on_end(StreamEnd::broken, problem);
}

void Http2Fetch::on_end(StreamEnd how, std::string_view why) {
  if (how == StreamEnd::unreachable) return finish(FetchError::unreachable, why);
  if (id_ == 0) return finish(FetchError::not_http2, why.empty() ? "it does not speak HTTP/2" : why);
  finish(FetchError::broken, why.empty() ? "the connection closed before the reply was whole" : why);
}

void Http2Fetch::fill_body() {
  if (body_.is_whole || body_.left() >= limits::backlog_bytes) return;
  if (rest_) body_.bytes += next_block(rest_);
  if (!rest_) body_.bytes += std::exchange(more_, {});
  body_.is_whole = !rest_ && has_all_of_request_;
  if (id_ != 0) session_.resume(id_);
}

void Http2Fetch::send_frames() {
  while (stream_ && may_write_ && !is_reading_ && stream_->backlog() <= limits::backlog_bytes) {
    fill_body();
    const std::string_view bytes = session_.next_bytes();
    if (bytes.empty()) return;
    stream_->write(bytes);
  }
}

}  // namespace brownout
