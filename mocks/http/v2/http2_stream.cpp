#include "mocks/http/v2/http2_stream.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "mocks/http/date.hpp"
#include "mocks/http/grpc_frames.hpp"
#include "mocks/http/v2/http2_connection.hpp"
#include "mocks/limits.hpp"

namespace brownout {

Http2Stream::Http2Stream(Http2Connection& connection, Accepted& accepted, Http2Session& session, StreamId id)
    : connection_(connection), accepted_(accepted), session_(session), id_(id), later_(accepted.clock) {
  constexpr std::size_t usual_headers = 6;
  request_.head.stream = id;
  request_.head.headers.reserve(usual_headers);
}

void Http2Stream::on_header(std::string_view name, std::string_view value) {
  constexpr std::size_t overhead = 32;
  head_size_ += name.size() + value.size() + overhead;
  if (stage_ != Stage::head || head_size_ > limits::head_bytes) return;
  Head& head = request_.head;
  if (name == ":method") {
    head.method = value;
  } else if (name == ":path") {
    head.target = value;
  } else if (name == ":authority") {
    head.headers.emplace_back("host", value);
  } else if (name == "cookie" && find_header(head.headers, name)) {
    // HTTP/2 may send each cookie by itself.
    set_header(head.headers, name, fmt::format("{}; {}", *find_header(head.headers, name), value));
  } else if (!name.starts_with(':')) {
    head.headers.emplace_back(name, value);
  }
}

void Http2Stream::on_headers_end(bool ends_stream) {
  if (stage_ != Stage::head) return;
  stage_ = Stage::body;
  start_ = accepted_.clock.now();
  if (head_size_ > limits::head_bytes)
    return refuse(431, fmt::format("its head is over {} KiB", limits::head_bytes >> 10));
  if (request_.head.target.empty()) return refuse(405, "it asks for a tunnel");
  slow_upload_ = accepted_.handler->slow_upload(accepted_.info, request_);
  if (ends_stream) return;
  if (iequals(find_header(request_.head.headers, "Expect").value_or(""), "100-continue"))
    session_.send_interim(id_, {{":status", "100"}});
  if (is_grpc(request_.head)) duplex_ = accepted_.handler->duplex(accepted_.info, request_);
  answer_when_due();
  count_buffers();
}

void Http2Stream::on_data(std::string_view piece) {
  received_ += piece.size();
  if (stage_ == Stage::body && slow_upload_) {
    unconsumed_ += piece.size();
  } else {
    session_.consume(id_, piece.size());
  }
  if (received_ > limits::request_body_bytes && is_at_work())
    return refuse(413, fmt::format("its body is over {} MiB", limits::request_body_bytes >> 20));
  // However the bytes fall into frames, a conversation is known by its first message alone.
  while (stage_ == Stage::body && !piece.empty()) {
    const std::size_t had = request_.body_bytes;
    const bool is_opening = duplex_.at_first_message;
    const std::uint64_t wanted =
        is_opening && had >= grpc_prefix_bytes ? declared_frame_size(request_.body) : grpc_prefix_bytes;
    const auto part = piece.substr(0, is_opening ? wanted - had : piece.size());
    add_to_body(request_, part, accepted_.handler->keeps_long_bodies(accepted_.info.upstream));
    piece.remove_prefix(part.size());
    const bool has_message = is_opening && request_.body_bytes >= grpc_prefix_bytes &&
                             request_.body_bytes == declared_frame_size(request_.body);
    has_message ? answer() : answer_when_due();
  }
  if (is_heard() && !piece.empty()) sender_->more_of_request(piece, false);
  count_buffers();
}

void Http2Stream::on_request_end() {
  request_ended_ = true;
  if (stage_ == Stage::body) return answer_when_due();
  if (is_heard()) sender_->more_of_request("", true);
}

void Http2Stream::answer_when_due() {
  Clock& clock = accepted_.clock;
  if (slow_upload_) {
    if (const Duration due = carried_by(*slow_upload_, request_, start_); due > clock.now()) {
      return later_.set(due, [this] {
        answer_when_due();
        connection_.send_frames();
      });
    }
    session_.consume(id_, std::exchange(unconsumed_, 0));
  }
  if (request_ended_) return answer();
  if (duplex_.after_silence == forever) return;
  later_.set(clock.now() + duplex_.after_silence, [this] {
    answer();
    connection_.send_frames();
  });
}

void Http2Stream::answer() {
  later_.cancel();
  if (unconsumed_ > 0) session_.consume(id_, std::exchange(unconsumed_, 0));
  stage_ = Stage::answering;
  request_.is_open = !request_ended_;
  ConnectionInfo info = connection_.admit(id_);
  info.slow_upload = slow_upload_;
  Responder& responder = *this;
  sender_.emplace(responder, accepted_.clock, request_.head, slow_upload_ ? accepted_.clock.now() : start_);
  accepted_.handler->dispatch(info, request_, start_, *sender_, exchange_);
  // A stream may now hang for long, among thousands.
  std::ignore = std::exchange(request_, {});
  count_buffers();
}

void Http2Stream::refuse(int status, const std::string& why) {
  accepted_.handler->refused(accepted_.info, why);
  if (stage_ == Stage::answering) return finish(Finish::reset_stream, accepted_.clock.now());
  stage_ = Stage::over;
  later_.cancel();
  body_ = {.bytes = error_reply(status, why).body, .is_whole = true};
  session_.respond(id_, {{":status", std::to_string(status)}, {"content-type", "application/json"}}, &body_);
}

std::size_t Http2Stream::set_head(const Reply& reply, std::optional<std::uint64_t> length) {
  status_ = reply.status;
  headers_.reserve(reply.headers.size() + 1);
  headers_ = reply.headers;
  if (length && allows_body(status_) && !is_grpc(headers_))
    add_header(headers_, "content-length", std::to_string(*length));
  // For pacing only: a block of headers is sent whole, when its last byte is due.
  head_left_ = 1;
  for (const auto& [name, value] : headers_) head_left_ += value.size();
  return head_left_;
}

void Http2Stream::set_garbage(std::string_view bytes) {
  garbage_ = bytes;
  head_left_ = bytes.size();
}

void Http2Stream::send_end(const Pairs& trailers) {
  body_.is_whole = true;
  body_.trailers = trailers;
}

void Http2Stream::submit_head() {
  const fmt::format_int status(status_);
  Http2Session::Fields fields;
  fields.reserve(headers_.size() + 2);
  fields.emplace_back(":status", status.c_str());
  if (!find_header(headers_, "Date")) fields.emplace_back("date", date_header(accepted_.clock.calendar()));
  add_end_to_end_fields(fields, headers_);
  // gRPC retries only an error that is all in one block of headers.
  const bool is_all = body_.is_whole && body_.bytes.empty() && body_.trailers.empty();
  session_.respond(id_, fields, is_all ? nullptr : &body_);
  head_submitted_ = true;
  if (lists_word(headers_, "Connection", "close")) connection_.retire();
}

void Http2Stream::flush() {
  if (!is_heard() || head_left_ > 0) return;
  is_waiting_ = false;
  if (!garbage_.empty()) connection_.write_between_frames(std::exchange(garbage_, {}));
  if (status_ != 0) head_submitted_ ? session_.resume(id_) : submit_head();
  connection_.send_frames();
  is_waiting_ = backlog() > 0;
}

std::size_t Http2Stream::backlog() const {
  // Nothing leaves a frozen connection, so a source is to pause.
  if (is_muted_) return limits::backlog_bytes + 1;
  return body_.left() + (head_submitted_ && !head_framed_ ? 1 : 0) + (body_.is_whole && !end_framed_ ? 1 : 0);
}

void Http2Stream::on_framed(bool ends_stream) {
  head_framed_ = head_submitted_;
  end_framed_ = ends_stream;
  if (ends_stream && !request_ended_) session_.reset(id_, Http2Error::none);
  if (std::exchange(is_waiting_, false)) connection_.resume_soon(id_);
}

void Http2Stream::resume() {
  if (is_heard()) sender_->pump();
  count_buffers();
}

void Http2Stream::finish(Finish how, Duration at) {
  if (!is_heard()) return;
  switch (how) {
    case Finish::complete:
    case Finish::hang:
      return end_exchange(Ending::replied, at);
    case Finish::cut:
    case Finish::reset_stream:
    case Finish::refuse_stream:
      session_.reset(id_, how == Finish::refuse_stream ? Http2Error::refused_stream : Http2Error::internal);
      end_exchange(Ending::dropped, at);
      break;
    case Finish::goaway:
      end_exchange(Ending::dropped, at);
      connection_.go_away_before(id_, exchange_);
      break;
    case Finish::freeze:
    case Finish::close:
    case Finish::reset:
      connection_.strike({exchange_, how});
      break;
  }
  connection_.send_frames();
}

void Http2Stream::lose_to(const SharedFault& fault) {
  if (stage_ == Stage::answering) accepted_.handler->caught_in(exchange_, fault);
  if (fault.finish == Finish::freeze) {
    is_muted_ = stage_ == Stage::answering;
  } else {
    end_exchange(Ending::dropped, accepted_.clock.now());
  }
}

void Http2Stream::end_exchange(Ending ending, Duration at) {
  const Stage stage = std::exchange(stage_, Stage::over);
  if (stage == Stage::over) return;
  later_.cancel();
  if (stage == Stage::answering)
    accepted_.handler->finished(exchange_, ending, head_framed_ ? status_ : 0, at);
  // A part of a request that a fault cut off could not be matched with its repeat.
  if (stage == Stage::body && ending == Ending::client_left) {
    if (const ConnectionInfo info = connection_.admit(id_); !info.struck)
      accepted_.handler->abandoned(info, request_, start_);
  }

  connection_.stream_ended();
}

void Http2Stream::on_closed() {
  end_exchange(end_framed_ ? Ending::replied : Ending::client_left, accepted_.clock.now());
  count_buffers();
}

void Http2Stream::count_buffers() {
  const std::size_t unsent = is_heard() ? sender_->unsent_bytes() : 0;
  const std::size_t now = is_at_work() ? sizeof(*this) + head_size_ + request_.body.size() + unsent : 0;
  connection_.count_buffers(std::exchange(buffered_, now), now);
}

}  // namespace brownout
