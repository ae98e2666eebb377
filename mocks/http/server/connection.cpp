#include "mocks/http/server/connection.hpp"

#include "mocks/http/v1/http1_connection.hpp"
#include "mocks/http/v2/http2_connection.hpp"

namespace brownout {

Connection::Connection(std::unique_ptr<Stream> stream, const ConnectionInfo& info, RequestHandler& handler,
                       Clock& clock, std::function<void()> on_closed)
    : accepted_{std::move(stream), info, &handler, clock, std::move(on_closed)},
      protocol_(std::make_unique<Http1Connection>(accepted_)) {
  accepted_.stream->start(*this);
}

void Connection::join_run(int number, RequestHandler& handler, std::function<void()> on_closed) {
  accepted_.info.connection = number;
  accepted_.info.slow_upload = nullptr;
  is_dormant_ = true;
  accepted_.handler = &handler;
  accepted_.on_closed = std::move(on_closed);
}

void Connection::retire() {
  is_decided_ = true;
  protocol_->retire();
}

void Connection::on_bytes(std::string_view bytes) {
  constexpr std::string_view http2_opening = "PRI * HTTP/2.0";
  is_dormant_ = false;
  if (is_decided_) return protocol_->on_bytes(bytes);
  opening_ += bytes;
  if (opening_.size() < http2_opening.size() && http2_opening.starts_with(opening_)) return;
  is_decided_ = true;
  if (opening_.starts_with(http2_opening)) protocol_ = std::make_unique<Http2Connection>(accepted_);
  protocol_->on_bytes(std::exchange(opening_, {}));
}

}  // namespace brownout
