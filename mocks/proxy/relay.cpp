#include "mocks/proxy/relay.hpp"

#include "core/base/strings.hpp"
#include "mocks/http/aws_events.hpp"
#include "mocks/http/event_stream.hpp"
#include "mocks/http/grpc_frames.hpp"
#include "mocks/http/v1/fetch.hpp"
#include "mocks/http/v2/http2_fetch.hpp"
#include "mocks/limits.hpp"

namespace brownout {
Relay::Relay(Clock& clock, Sender* sender, Needs needs, Handlers handlers)
    : clock_(clock), sender_(sender), needs_(needs), handlers_(std::move(handlers)), alarm_(clock) {
  if (sender_) sender_->attach(*this);
}

Relay::~Relay() {
  if (fetch_ && holds_clock_) clock_.release();
}

void Relay::start(RealServers& servers, const Origin& origin, const Request& request, bool came_encrypted,
                  Duration at) {
  // In clear nothing is negotiated, so only a client that opened with HTTP/2 vouches for its server.
  prefers_http2_ = request.head.stream != 0 && (origin.tls || !came_encrypted);
  head_only_ = request.head.method == "HEAD";
  has_whole_request_ = !request.is_open;
  alarm_.set(at, [this, &servers, &origin, &request] {
    fetch(servers, origin, request);
    if (holds_clock_) clock_.hold();
    if (request.is_open) fetch_->send_more(std::exchange(early_, {}), has_whole_request_);
  });
}

void Relay::fetch(RealServers& servers, const Origin& origin, const Request& request) {
  const auto on_end = [this, &servers, &origin, &request](FetchError error, std::string_view why) {
    if (error != FetchError::not_http2 || is_grpc(request.head)) return finish(error, why);
    servers.without_http2.insert(authority_of(origin.address));
    fetch(servers, origin, request);
  };
  Fetching::Handlers handlers{[this](Head& head) { on_head(head); }, [this](auto piece) { on_body(piece); },
                              on_end, [this](Pairs& trailers) { on_trailers(trailers); }};
  const TlsContext trust = origin.tls ? system_client_context() : nullptr;
  if (is_grpc(request.head) ||
      (prefers_http2_ && !servers.without_http2.contains(authority_of(origin.address)))) {
    fetch_ = std::make_unique<Http2Fetch>(servers.network, origin, trust, request, std::move(handlers));
  } else {
    fetch_ = std::make_unique<Fetch>(servers.network, origin, trust, request, std::move(handlers));
  }
}

void Relay::look_for_close(Side side, std::string_view piece) {
  FrameReader& frames = frames_.at(static_cast<std::size_t>(side));
  while (reply_ && reply_->status == switching_protocols && !first_to_close_ && frames.next(piece)) {
    if (frames.opcode() == Opcode::close) first_to_close_ = side;
  }
}

void Relay::more_of_request(std::string_view piece, bool is_last) {
  look_for_close(Side::client, piece);
  has_whole_request_ = is_last;
  fetch_ ? fetch_->send_more(piece, is_last) : void(early_ += piece);
}

void Relay::resume() { fetch_->pause(false); }

void Relay::detach() {
  sender_ = nullptr;
  if (!fetch_) return;
  resume();
  // Nobody wants the rest of a stream or of a download, and a server that never answers must not keep the
  // run waiting.
  const auto patience = reply_ ? std::chrono::seconds{1} : std::chrono::seconds{10};
  // Enough of a reply to find its `id` in.
  constexpr std::size_t bytes_for_the_ledger = 64 << 10;
  // In gRPC only the trailers say whether a write was carried out.
  const bool enough = reply_ && ((reply_->streamed && !is_grpc(reply_->headers)) ||
                                 reply_->body.size() >= bytes_for_the_ledger);
  alarm_.set(clock_.now() + (enough ? Duration::zero() : patience),
             [this] { finish(FetchError::broken, "no reply came"); });
}

void Relay::on_head(Head& head) {
  status_at_ = clock_.now();
  erase_hop_headers(head.headers);
  length_ = head.length;
  if (head_only_ && length_) head.headers.emplace_back("Content-Length", std::to_string(*length_));
  got_http2_ = head.stream != 0;
  const bool is_upgraded = head.status == switching_protocols;
  if (is_upgraded) {
    set_headers(head.headers, {{"Connection", "Upgrade"}, {"Upgrade", "websocket"}});
    needs_ = Needs::head;
  }
  const std::string type = lower(find_header(head.headers, "Content-Type").value_or(""));
  const bool events =
      is_upgraded ||
      (is_grpc(head.headers) ? length_ != 0
                             : type.starts_with("text/event-stream") ||
                                   (!length_ && (type == aws_events_type || type == json_lines_type)));
  reply_ = Reply{.status = head.status, .headers = std::move(head.headers), .streamed = events};
  if (events) length_.reset();
  if (sender_ && (needs_ == Needs::head || head_only_)) stream_from_here();
}

void Relay::on_trailers(Pairs& trailers) {
  if (is_grpc(reply_->headers)) status_at_ = clock_.now();
  reply_->trailers = std::move(trailers);
  if (handlers_.on_trailers) handlers_.on_trailers(*reply_);
}

/// A WebSocket has no end to wait for, and while a fault keeps all from its client, nothing can come too
/// late.
void Relay::rest_for(Duration length) {
  if (length == Duration::zero() || !std::exchange(holds_clock_, false)) return;
  clock_.release();
  alarm_.set(clock_.now() + length, [this] {
    holds_clock_ = true;
    clock_.hold();
  });
}

void Relay::stream_from_here() {
  streaming_ = true;
  const bool has_body = !head_only_ && (allows_body(reply_->status) || reply_->streamed) && length_ != 0;
  Delivery delivery = handlers_.shape(*reply_, has_body);
  if (reply_->status == switching_protocols) rest_for(delivery.delay + delivery.over);
  const bool same_body = needs_ == Needs::head || head_only_;
  same_body ? sender_->begin(std::move(delivery), length_) : sender_->send(std::move(delivery));
}

void Relay::on_body(std::string_view piece) {
  const bool gathering = sender_ && !streaming_ && needs_ == Needs::body;
  const auto room = gathering || keeps_whole_ ? limits::body_in_memory : limits::compared_reply_bytes + 1;
  look_for_close(Side::server, piece);
  if (handlers_.on_body) handlers_.on_body(piece);
  if (reply_->body.size() < room) reply_->body += piece;
  if (!sender_) return;
  if (!streaming_) {
    // A fault that rewrites the body makes do with what fits in memory.
    if (reply_->body.size() >= room) stream_from_here();
    return;
  }
  sender_->feed(piece);
  if (sender_ && sender_->congested()) fetch_->pause(true);
}

void Relay::finish(FetchError error, std::string_view why) {
  const std::string problem(reply_ ? "" : why);
  if (sender_ && streaming_) {
    sender_->end(error == FetchError::none, reply_->trailers);
  } else if (sender_) {
    Reply reply = reply_ ? *reply_ : error_reply(502, "The real server could not be reached: " + problem);
    sender_->send(handlers_.shape(std::move(reply), !head_only_));
  }
  const auto on_end = std::move(handlers_.on_end);
  const auto reply = std::move(reply_);
  on_end(reply, problem);
}

}  // namespace brownout
