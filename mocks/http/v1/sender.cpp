#include "mocks/http/v1/sender.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "core/base/strings.hpp"
#include "mocks/http/date.hpp"
#include "mocks/limits.hpp"

namespace brownout {
namespace {

const std::string& date_line(std::chrono::system_clock::time_point calendar) {
  thread_local std::chrono::sys_seconds second{};
  thread_local std::string line;
  const auto now = std::chrono::floor<std::chrono::seconds>(calendar);
  if (line.empty() || now != second) line = "Date: " + http_date(second = now) + "\r\n";
  return line;
}

std::uint64_t share_of(double share, std::uint64_t bytes) {
  return static_cast<std::uint64_t>(share * static_cast<double>(bytes));
}

}  // namespace

Sender::Sender(Owner& owner, Stream& stream, Clock& clock, const Head& request, Duration arrival)
    : owner_(owner),
      stream_(stream),
      clock_(clock),
      alarm_(clock),
      release_(arrival),
      link_(clock),
      head_only_(request.method == "HEAD"),
      keep_alive_(request.keep_alive),
      knows_chunks_(request.knows_chunks) {}

Sender::~Sender() {
  if (source_) source_->detach();
}

void Sender::send(Delivery delivery) {
  const bool sized = delivery.reply && !delivery.reply->streamed;
  prepare(delivery, sized ? std::optional(delivery.reply->body.size()) : std::nullopt);
  if (delivery.reply) take(delivery.reply->body);
  close_body();
  pump();
}

void Sender::begin(Delivery delivery, std::optional<std::uint64_t> length) {
  prepare(delivery, length);
  if (!delivery.reply || head_only_ || bytes_left_ == 0 || events_left_ == 0) close_body();
  pump();
}

void Sender::feed(std::string_view piece) {
  take(piece);
  if (bytes_left_ == 0 || events_left_ == 0) close_body();
  pump();
}

void Sender::end(bool whole) {
  if (!whole && !ended_) finish_ = Finish::close;
  close_body();
  pump();
}

bool Sender::congested() const { return unsent_bytes() > limits::backlog_bytes; }

void Sender::prepare(Delivery& delivery, std::optional<std::uint64_t> length) {
  begun_ = true;
  release_ += delivery.delay;
  over_ = delivery.over;
  silence_ = delivery.silence;
  rate_ = delivery.rate;
  finish_ = delivery.finish;
  share_ = delivery.share;
  events_left_ = delivery.events;
  last_event_ = std::move(delivery.last_event);
  length_ = length;
  if (share_ && (length || *share_ == 0)) bytes_left_ = share_of(*share_, length.value_or(0));
  if (delivery.reply) {
    write_head(*delivery.reply, length);
  } else {
    unsent_ = std::move(delivery.raw);
  }
  // A drip slows the body, or the head if that is all there is.
  head_bytes_ = head_only_ || length == 0 ? 0 : unsent_.size();
  if (over_ > Duration::zero() || rate_ > 0) release_ = std::max(release_, clock_.now());
}

void Sender::write_head(const Reply& reply, std::optional<std::uint64_t> length) {
  status_ = reply.status;
  unsent_.reserve(256 + reply.body.size());
  unsent_.append("HTTP/1.1 ").append(fmt::format_int(status_).c_str()).append(" ");
  unsent_.append(reason_phrase(status_)).append("\r\n");
  if (!find_header(reply.headers, "Date")) unsent_ += date_line(clock_.calendar());
  append_headers(unsent_, reply.headers);
  // Unlike the other replies without a body, a 205 has to say so.
  if (status_ == 205) unsent_ += "Content-Length: 0\r\n";
  if (!allows_body(status_) || (head_only_ && find_header(reply.headers, "Content-Length"))) {
    head_only_ = true;
  } else if (length) {
    unsent_.append("Content-Length: ").append(fmt::format_int(*length).c_str()).append("\r\n");
  } else if (knows_chunks_) {
    unsent_ += "Transfer-Encoding: chunked\r\n";
    chunked_ = !head_only_;
  } else {
    keep_alive_ = false;
  }
  if (find_header(reply.headers, "Connection")) {
    keep_alive_ = keep_alive_ && !lists_word(reply.headers, "Connection", "close");
  } else if (!keep_alive_ || !knows_chunks_) {
    unsent_ += keep_alive_ ? "Connection: keep-alive\r\n" : "Connection: close\r\n";
  }
  unsent_ += "\r\n";
}

void Sender::take(std::string_view piece) {
  if (ended_ || head_only_) return;
  // Of a body of unknown length, the share is taken from its first piece.
  if (share_ && !bytes_left_) bytes_left_ = share_of(*share_, piece.size());
  if (bytes_left_) {
    piece = piece.substr(0, *bytes_left_);
    *bytes_left_ -= piece.size();
  }
  frame(events_left_ ? piece.substr(0, bytes_within_events(piece)) : piece);
}

std::size_t Sender::bytes_within_events(std::string_view piece) {
  std::size_t size = 0;
  for (; size < piece.size() && *events_left_ > 0; ++size) {
    if (piece[size] == '\r') continue;
    line_ends_ = piece[size] == '\n' ? line_ends_ + 1 : 0;
    if (line_ends_ == 2) --*events_left_;
  }
  return size;
}

void Sender::frame(std::string_view piece) {
  if (piece.empty()) return;
  if (chunked_) unsent_ += fmt::format("{:x}\r\n", piece.size());
  unsent_ += piece;
  if (chunked_) unsent_ += "\r\n";
}

void Sender::close_body() {
  if (std::exchange(ended_, true)) return;
  if (source_) std::exchange(source_, nullptr)->detach();
  if (!head_only_) frame(last_event_);
  if (finish_ != Finish::complete) return;
  if (chunked_) unsent_ += "0\r\n\r\n";
  if (!keep_alive_) finish_ = Finish::complete_and_close;
}

std::size_t Sender::bytes_due(Duration now) {
  constexpr std::uint64_t most_drops = 500;
  if (over_ == Duration::zero()) return unsent_.size();
  const std::uint64_t made = written_ + unsent_.size();
  const bool length_known = ended_ || length_ || unsent_.size() > limits::backlog_bytes;
  const std::uint64_t body = ended_ || !length_ ? made - head_bytes_ : *length_;
  const std::uint64_t drops = std::clamp<std::uint64_t>(body, 1, most_drops);
  const double progress = std::min(to_seconds(now - release_) / to_seconds(over_), 1.0);
  // The margin keeps rounding from putting a drop just short of its own moment.
  const std::uint64_t fallen = length_known ? share_of(progress + 1e-9, drops) : 0;
  if (length_known && fallen < drops) {
    const double next = to_seconds(over_) * static_cast<double>(fallen + 1) / static_cast<double>(drops);
    alarm_.set(release_ + from_seconds(next) + Duration(fallen + 1 < drops ? 1 : 0), [this] { pump(); });
  }
  return std::clamp(head_bytes_ + body * fallen / drops, written_, made) - written_;
}

std::size_t Sender::bytes_within_rate(Duration now) {
  using namespace std::chrono_literals;
  if (rate_ == 0) return unsent_.size();
  const auto made = static_cast<double>(written_ + unsent_.size());
  const double allowed = std::min(to_seconds(now - release_) * rate_ + 1e-6, made);
  if (allowed < made) {
    // Often enough for no timeout on a read to strike, and no more often than a long body needs.
    const Duration step = std::clamp<Duration>(from_seconds(made / rate_ / 200), 10ms, 250ms);
    link_.set(std::min(now + step, release_ + from_seconds(made / rate_) + Duration{1}), [this] { pump(); });
  }
  return std::max(static_cast<std::uint64_t>(allowed), written_) - written_;
}

void Sender::pump() {
  if (!begun_) return;
  // Read before the write, which may wake the client and let it run ahead of us.
  const Duration now = clock_.now();
  if (now < release_) return alarm_.set(release_, [this] { pump(); });
  if (const auto due = std::min(bytes_due(now), bytes_within_rate(now))) {
    stream_.write(std::string_view(unsent_).substr(0, due));
    unsent_.erase(0, due);
    // A connection may stay open for long after its reply.
    if (unsent_.empty()) unsent_.shrink_to_fit();
    written_ += due;
  }
  if (source_ && !congested()) source_->resume();
  if (!ended_ || !unsent_.empty() || stream_.backlog() > 0 || finish_ == Finish::hang) return;
  if (silence_ == Duration::zero()) return owner_.sent(finish_, now);
  release_ = now + std::exchange(silence_, Duration::zero());
  over_ = {};
  rate_ = 0;
  alarm_.set(release_, [this] { pump(); });
}

}  // namespace brownout
