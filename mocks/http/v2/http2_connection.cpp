#include "mocks/http/v2/http2_connection.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "mocks/limits.hpp"

namespace brownout {

Http2Connection::Http2Connection(Accepted& accepted)
    : accepted_(accepted), later_(accepted.clock), idle_(accepted.clock) {
  ConnectionInfo& info = accepted_.info;
  info.encrypted = accepted_.stream->is_encrypted();
  if (!info.encrypted) info.bad_certificate = nullptr;
  watch_idleness();
}

Http2Connection::~Http2Connection() {
  if (buffered_ > 0) accepted_.handler->buffered(buffered_, 0);
}

void Http2Connection::on_bytes(std::string_view bytes) {
  if (closing_) return;
  is_busy_ = is_reading_ = true;
  const std::string_view problem = session_.receive(bytes);
  is_busy_ = false;
  if (problem.empty()) {
    send_frames();
  } else {
    on_invalid_frame(problem);
    close();
  }
  is_reading_ = false;
  drop_closed_streams();
}

void Http2Connection::on_end(StreamEnd, std::string_view) {
  closing_ = true;
  for (auto& [id, stream] : streams_) stream.end_exchange(Ending::client_left, accepted_.clock.now());
  accepted_.close();
}

void Http2Connection::give_up() {
  closing_ = true;
  for (auto& [id, stream] : streams_) stream.end_exchange(Ending::open, accepted_.clock.now());
}

bool Http2Connection::leave_run() {
  drop_closed_streams();
  return streams_.empty() && !closing_ && !struck_ && !last_promised_ && buffered_ == 0;
}

void Http2Connection::retire() {
  go_away(last_opened_);
  send_frames();
}

Http2Stream* Http2Connection::stream_of(StreamId id) {
  if (latest_.first == id) return latest_.second;
  const auto found = streams_.find(id);
  if (found == streams_.end()) return nullptr;
  latest_ = {id, &found->second};
  return latest_.second;
}

void Http2Connection::on_headers_begin(StreamId id) {
  last_opened_ = id;
  ++at_work_;
  latest_ = {id, &streams_.try_emplace(streams_.end(), id, *this, accepted_, session_, id)->second};
}

void Http2Connection::on_header(StreamId id, std::string_view name, std::string_view value) {
  if (auto* stream = stream_of(id)) stream->on_header(name, value);
}

void Http2Connection::on_headers_end(StreamId id, bool ends_stream) {
  if (auto* stream = stream_of(id)) stream->on_headers_end(ends_stream);
}

void Http2Connection::on_data(StreamId id, std::string_view piece) {
  if (auto* stream = stream_of(id)) stream->on_data(piece);
}

void Http2Connection::on_peer_end(StreamId id) {
  if (auto* stream = stream_of(id)) stream->on_request_end();
}

void Http2Connection::on_framed(StreamId id, bool ends_stream) {
  if (auto* stream = is_struck_ ? nullptr : stream_of(id)) stream->on_framed(ends_stream);
}

void Http2Connection::on_stream_closed(StreamId id) {
  if (auto* stream = stream_of(id)) stream->on_closed();
  closed_.push_back(id);
  if (!is_reading_ && !closing_) later_.set(Duration::min(), [this] { drop_closed_streams(); });
}

void Http2Connection::on_invalid_frame(std::string_view why) {
  accepted_.handler->refused(accepted_.info,
                             fmt::format("it breaks the rules of HTTP/2, or its limit of {} streams ({})",
                                         limits::streams_on_connection, why));
}

void Http2Connection::drop_closed_streams() {
  latest_ = {};
  for (const StreamId id : closed_) streams_.erase(id);
  closed_.clear();
}

ConnectionInfo Http2Connection::admit(StreamId id) {
  ConnectionInfo info = accepted_.info;
  accepted_.info.reused = true;
  info.struck = struck_;
  if (!struck_ && last_promised_ && id > *last_promised_) info.struck = {goaway_exchange_, Finish::goaway};
  if (!info.struck) last_admitted_ = std::max(last_admitted_, id);
  return info;
}

void Http2Connection::go_away_before(StreamId id, int exchange) {
  if (last_promised_ && id > *last_promised_) return;
  if (!last_promised_) goaway_exchange_ = exchange;
  // A later stream may have been processed already, and a GOAWAY must not deny that.
  const bool can_be_denied = id == last_admitted_ && !last_promised_;
  go_away(can_be_denied ? std::max(id - 2, 0) : last_admitted_);
  if (!can_be_denied) session_.reset(id, Http2Error::refused_stream);
}

void Http2Connection::go_away(StreamId last) {
  if (last_promised_) return;
  last_promised_ = last;
  write_between_frames(Http2Session::goaway_frame(last));
  watch_idleness();
}

void Http2Connection::strike(const SharedFault& fault) {
  if (!struck_) struck_ = fault;
}

void Http2Connection::apply_strike() {
  is_struck_ = true;
  idle_.cancel();
  for (auto& [id, stream] : streams_) stream.lose_to(*struck_);
  if (struck_->finish == Finish::reset) accepted_.stream->reset();
  if (struck_->finish != Finish::freeze) close();
}

void Http2Connection::stream_ended() {
  if (--at_work_ == 0 || last_promised_) watch_idleness();
}

void Http2Connection::watch_idleness() {
  // After a GOAWAY it reads on for a while, so that the requests which crossed that are seen.
  constexpr Duration lingering = std::chrono::seconds{1};
  const auto timeout = last_promised_ ? lingering : accepted_.handler->idle_timeout(accepted_.info.upstream);
  if (!timeout || struck_ || closing_) return;
  idle_.set(accepted_.clock.now() + *timeout, [this] {
    const auto end = streams_.upper_bound(last_promised_.value_or(last_opened_));
    if (std::any_of(streams_.begin(), end, [](const auto& entry) { return entry.second.is_at_work(); }))
      return;
    last_promised_ ? close() : retire();
  });
}

void Http2Connection::count_buffers(std::size_t before, std::size_t now) {
  buffered_ += now - before;
  if (now != before && !accepted_.handler->buffered(before, now)) struck_ = {0, Finish::reset};
}

void Http2Connection::write_frames() {
  Stream& stream = *accepted_.stream;
  const auto write = [&] {
    // A frozen connection still follows what the client sends, so its frames are made, and thrown away.
    if (!is_struck_ && !out_.empty()) stream.write(out_);
    out_.clear();
  };
  // What ends the connection must not wait for a client that does not read.
  while (struck_ || !between_frames_.empty() || stream.backlog() <= limits::backlog_bytes) {
    const std::string_view bytes = session_.next_bytes();
    if (bytes.empty()) break;
    out_ += bytes;
    if (out_.size() >= limits::backlog_bytes) write();
  }
  out_ += between_frames_;
  between_frames_.clear();
  write();
  constexpr std::size_t room_to_keep = 16 << 10;
  if (out_.capacity() > room_to_keep) out_.shrink_to_fit();
}

void Http2Connection::send_frames() {
  if (is_busy_ || closing_) return;
  is_busy_ = true;
  write_frames();
  while (!resumable_.empty()) {
    bool has_more = false;
    for (const StreamId id : std::exchange(resumable_, {})) {
      Http2Stream* stream = stream_of(id);
      if (!stream || !stream->is_at_work()) continue;
      stream->resume();
      has_more = true;
    }
    if (has_more) write_frames();
  }
  if (struck_ && (!is_struck_ || struck_->finish != Finish::freeze)) apply_strike();
  is_busy_ = false;
  if (!struck_ && session_.is_over()) close();
}

void Http2Connection::close() {
  closing_ = true;
  for (auto& [id, stream] : streams_) stream.end_exchange(Ending::dropped, accepted_.clock.now());
  later_.set(Duration::min(), accepted_.on_closed);
}

}  // namespace brownout
