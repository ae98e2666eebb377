#include "mocks/http/v1/http1_connection.hpp"

#include <fmt/format.h>

#include "core/base/strings.hpp"
#include "mocks/limits.hpp"
#include "mocks/net/tls.hpp"

namespace brownout {

Http1Connection::Http1Connection(Accepted& accepted)
    : Http1Responder(*accepted.stream, accepted.clock), accepted_(accepted), later_(clock_), idle_(clock_) {
  watch_idleness();
}

Http1Connection::~Http1Connection() {
  if (buffered_ > 0) handler().buffered(buffered_, 0);
}

void Http1Connection::watch_idleness() {
  const auto timeout = handler().idle_timeout(info_.upstream);
  if (!timeout) return;
  idle_.set(clock_.now() + *timeout, [this] {
    if (answering_ || start_ || closing_) return;
    // It reads on, so that a request of a client that has not noticed is seen.
    info_.timed_out = true;
    if (!stream_.finish_sending()) close();
  });
}

void Http1Connection::on_bytes(std::string_view bytes) {
  if (closing_) return;
  if (is_upgraded()) {
    sender_->more_of_request(bytes, false);
    return count_buffers();
  }
  const bool is_busy = answering_ || waits_for_link_;
  if (!is_busy && unread_.empty()) return read_requests(bytes);
  unread_ += bytes;
  if (!is_busy) return read_requests(std::exchange(unread_, {}));
  if (unread_.size() > limits::backlog_bytes) stream_.pause(true);
  count_buffers();
}

void Http1Connection::read_requests(std::string_view bytes) {
  using Found = MessageReader::Found;
  reading_ = true;
  while (!answering_ && !closing_ && !waits_for_link()) {
    const Found found = reader_.read(bytes);
    if (found == Found::nothing_yet) break;
    if (found == Found::head) begin_request();
    if (found == Found::body)
      add_to_body(request_, reader_.piece(), handler().keeps_long_bodies(info_.upstream));
    if (found == Found::not_http) refuse(400, "it is not HTTP (" + reader_.problem() + ")");
    if (found == Found::head_too_large)
      refuse(431, fmt::format("its head is over {} KiB", limits::head_bytes >> 10));
    if (found == Found::body_too_large)
      refuse(413, fmt::format("its body is over {} MiB", limits::request_body_bytes >> 20));
    if (found == Found::end) answer_request();
  }
  reading_ = false;
  unread_ = bytes;
  count_buffers();
}

/// Reads no further until a slow link could have carried what has come of the body.
bool Http1Connection::waits_for_link() {
  if (!start_ || !info_.slow_upload) return false;
  const Duration due = carried_by(*info_.slow_upload, request_, *start_);
  waits_for_link_ = due > clock_.now();
  if (!waits_for_link_) return false;
  later_.set(due, [this] {
    stream_.pause(false);
    read_requests(std::exchange(unread_, {}));
  });
  return true;
}

void Http1Connection::answer_request() {
  answering_ = true;
  const Duration start = *std::exchange(start_, std::nullopt);
  // Most requests come in one piece, and reading the clock has its cost.
  last_read_ = request_.body_bytes == 0 ? start : clock_.now();
  respond_to(request_.head);
  Responder& responder = *this;
  handler().dispatch(
      info_, request_, start,
      sender_.emplace(responder, clock_, request_.head, info_.slow_upload ? last_read_ : start), exchange_);
  // A connection may now hang for long, among thousands.
  if (answering_ || !request_.body.empty()) std::ignore = std::exchange(request_, {});
}

void Http1Connection::begin_request() {
  info_.encrypted = stream_.is_encrypted();
  if (!info_.encrypted) info_.bad_certificate = nullptr;
  start_ = clock_.now();
  std::swap(request_.head, reader_.head());
  request_.body_bytes = 0;
  request_.body_digest = empty_digest;
  info_.slow_upload = handler().slow_upload(info_, request_);
  const auto expect = find_header(request_.head.headers, "Expect");
  if (expect && request_.head.knows_chunks && iequals(*expect, "100-continue")) {
    stream_.write("HTTP/1.1 100 Continue\r\n\r\n");
  }
}

void Http1Connection::count_buffers() {
  const auto now = request_.body.size() + unread_.size() + (answering_ ? sender_->unsent_bytes() : 0);
  if (now == buffered_ || handler().buffered(std::exchange(buffered_, now), now)) return;
  if (std::exchange(answering_, false))
    handler().finished(exchange_, Ending::dropped, sender_->status_sent(), clock_.now());
  stream_.reset();
  close();
}

void Http1Connection::refuse(int status, const std::string& why) {
  handler().refused(info_, why);
  const auto body = error_reply(status, why).body;
  stream_.write(
      fmt::format("HTTP/1.1 {} {}\r\nContent-Type: application/json\r\nContent-Length: {}\r\n"
                  "Connection: close\r\n\r\n{}",
                  status, reason_phrase(status), body.size(), body));
  start_.reset();
  close();
}

void Http1Connection::finish(Finish how, Duration at) {
  if (how == Finish::freeze || !std::exchange(answering_, false)) return;
  const bool whole = how == Finish::complete;
  handler().finished(exchange_, whole ? Ending::replied : Ending::dropped, sender_->status_sent(), at);
  info_.reused = true;
  if (!reading_) count_buffers();
  if (how == Finish::reset || how == Finish::reset_stream) stream_.reset();
  if (!whole || !keeps_alive() || retired_ || (half_closed_at_ && unread_.empty())) return close();
  watch_idleness();
  if (reading_ || unread_.empty()) return;
  // The Sender is still on the stack, so the next request in the pipeline waits for its own turn.
  later_.set(at, [this] {
    stream_.pause(false);
    if (!answering_) read_requests(std::exchange(unread_, {}));
  });
}

void Http1Connection::on_drained() {
  if (answering_) sender_->pump();
}

void Http1Connection::on_end(StreamEnd how, std::string_view why) {
  // A client that closes its side as soon as it has sent its request is still waiting for the reply.
  constexpr Duration at_once = std::chrono::milliseconds{100};
  if (how == StreamEnd::closed && answering_ && !is_upgraded() && clock_.now() - last_read_ < at_once &&
      stream_.peer_still_reads()) {
    half_closed_at_ = clock_.now();
    return;
  }
  if (why.starts_with(tls_failure) && !info_.reused && !answering_ && !info_.bad_certificate) {
    handler().refused(info_, fmt::format("{}. The client must trust the file that SSL_CERT_FILE names", why));
  }
  if (std::exchange(answering_, false)) {
    handler().finished(exchange_, Ending::client_left, sender_->status_sent(), clock_.now());
  } else if (start_) {
    handler().abandoned(info_, request_, *start_);
  }
  accepted_.close();
}

void Http1Connection::retire() {
  retired_ = true;
  if (is_upgraded()) return finish(Finish::close, clock_.now());
  if (!answering_ && !start_) close();
}

void Http1Connection::give_up() {
  if (!std::exchange(answering_, false)) return;
  // When one that had closed its side went away is not seen, so the earliest moment stands.
  const bool has_left = half_closed_at_ && !stream_.peer_still_reads();
  handler().finished(exchange_, has_left ? Ending::client_left : Ending::open, sender_->status_sent(),
                     has_left ? *half_closed_at_ : clock_.now());
}

bool Http1Connection::leave_run() {
  if (answering_ || start_ || closing_ || info_.timed_out || buffered_ > 0) return false;
  sender_.reset();
  return true;
}

void Http1Connection::close() {
  closing_ = true;
  later_.set(Duration::min(), accepted_.on_closed);
}

}  // namespace brownout
