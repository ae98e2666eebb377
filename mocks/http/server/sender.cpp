#include "mocks/http/server/sender.hpp"

#include <algorithm>

#include "mocks/limits.hpp"

namespace brownout {
namespace {

std::uint64_t share_of(double share, std::uint64_t bytes) {
  return static_cast<std::uint64_t>(share * static_cast<double>(bytes));
}

}  // namespace

Sender::Sender(Responder& responder, Clock& clock, const Head& request, Duration arrival)
    : responder_(responder),
      clock_(clock),
      alarm_(clock),
      release_(arrival),
      link_(clock),
      head_only_(request.method == "HEAD") {}

Sender::~Sender() {
  if (source_) source_->detach();
}

void Sender::send(Delivery delivery) {
  const bool sized = delivery.reply && !delivery.reply->streamed;
  prepare(delivery, sized ? std::optional(delivery.reply->content().size()) : std::nullopt);
  if (delivery.reply && delivery.reply->file && !head_only_ && !has_enough()) {
    file_ = std::move(delivery.reply->file);
    rest_of_file_ = delivery.reply->file_part;
    return pump();
  }
  if (delivery.reply && !head_only_ && !share_ && !bytes_left_ && !events_) {
    unsent_ = std::move(delivery.reply->body);
  } else if (delivery.reply) {
    take(delivery.reply->body);
  }
  if (!goes_on_ || has_enough()) close_body();
  pump();
}

void Sender::begin(Delivery delivery, std::optional<std::uint64_t> length) {
  prepare(delivery, length);
  if (!delivery.reply || head_only_ || length == 0 || has_enough()) close_body();
  pump();
}

void Sender::feed(std::string_view piece) {
  take(piece);
  if (has_enough()) close_body();
  pump();
}

void Sender::end(bool whole, Pairs trailers) {
  if (!whole && !ended_) finish_ = Finish::cut;
  if (!ended_) trailers_ = std::move(trailers);
  close_body();
  pump();
}

void Sender::more_of_request(std::string_view piece, bool is_last) {
  if (source_) return source_->more_of_request(piece, is_last);
  if (!goes_on_ || ended_) return;
  take(goes_on_(piece));
  if (is_last || has_enough()) close_body();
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
  last_event_ = std::move(delivery.last_event);
  goes_on_ = std::move(delivery.goes_on);
  length_ = length;
  on_sent_ = std::move(delivery.on_sent);
  sent_ = std::move(delivery.sent);
  bytes_left_ = share_ == 0 ? 0 : delivery.bytes;
  if (length && (share_ || bytes_left_)) bytes_left_ = delivery.bytes_sent_of(*length);
  if (over_ > Duration::zero() || rate_ > 0) release_ = std::max(release_, clock_.now());
  if (!delivery.reply) {
    head_bytes_ = delivery.raw.size();
    garbage_ = std::move(delivery.raw);
    return responder_.set_garbage(garbage_);
  }
  Reply& reply = *delivery.reply;
  status_ = reply.status;
  head_only_ = head_only_ || (!allows_body(status_) && status_ != switching_protocols);
  if (delivery.events) events_.emplace(*delivery.events, reply);
  trailers_ = std::move(reply.trailers);
  head_bytes_ = responder_.set_head(reply, length);
}

void Sender::take(std::string_view piece) {
  if (ended_ || head_only_) return;
  // Of a body of unknown length, the share is taken from its first piece.
  if (share_ && !bytes_left_) bytes_left_ = share_of(*share_, piece.size());
  if (bytes_left_) {
    piece = piece.substr(0, *bytes_left_);
    *bytes_left_ -= piece.size();
  }
  unsent_ += events_ ? events_->admit(piece) : piece;
}

void Sender::take_from_file() {
  const auto piece = rest_of_file_.substr(0, limits::backlog_bytes);
  rest_of_file_.remove_prefix(piece.size());
  take(piece);
  if (!rest_of_file_.empty() && !has_enough()) return;
  file_.reset();
  close_body();
}

void Sender::close_body() {
  if (std::exchange(ended_, true)) return;
  if (source_) std::exchange(source_, nullptr)->detach();
  if (!head_only_) unsent_ += last_event_;
}

std::uint64_t Sender::bytes_due(Duration now) {
  constexpr std::uint64_t most_drops = 500;
  if (over_ == Duration::zero()) return made();
  // A drip slows the body, or the head if that is all there is.
  const std::uint64_t at_once = head_only_ || length_ == 0 ? 0 : head_bytes_;
  const bool length_known = ended_ || length_ || goes_on_ || status_ == switching_protocols ||
                            unsent_.size() > limits::backlog_bytes;
  const std::uint64_t body = ended_ || !length_ ? made() - at_once : *length_;
  const std::uint64_t drops = std::clamp<std::uint64_t>(body, 1, most_drops);
  const double progress = std::min(to_seconds(now - release_) / to_seconds(over_), 1.0);
  // The margin keeps rounding from putting a drop just short of its own moment.
  const std::uint64_t fallen = length_known ? share_of(progress + 1e-9, drops) : 0;
  dripping_ = length_known && fallen < drops;
  if (dripping_) {
    const double next = to_seconds(over_) * static_cast<double>(fallen + 1) / static_cast<double>(drops);
    alarm_.set(release_ + from_seconds(next) + Duration(fallen + 1 < drops ? 1 : 0), [this] { pump(); });
  }
  return std::clamp(at_once + body * fallen / drops, written_, made());
}

std::uint64_t Sender::bytes_within_rate(Duration now) {
  using namespace std::chrono_literals;
  if (rate_ == 0) return made();
  const auto all = static_cast<double>(made());
  const double allowed = std::min(to_seconds(now - release_) * rate_ + 1e-6, all);
  if (allowed < all) {
    // Often enough for no timeout on a read to strike, and no more often than a long body needs.
    const Duration step = std::clamp<Duration>(from_seconds(all / rate_ / 200), 10ms, 250ms);
    link_.set(std::min(now + step, release_ + from_seconds(all / rate_) + Duration{1}), [this] { pump(); });
  }
  return std::max(static_cast<std::uint64_t>(allowed), written_);
}

void Sender::write_up_to(std::uint64_t due) {
  if (const auto of_head = std::min(due, head_bytes_); of_head > written_) {
    if (sent_ && !garbage_.empty()) sent_->add(garbage_.substr(written_, of_head - written_));
    responder_.send_head(of_head - std::exchange(written_, of_head));
  }
  if (due <= written_) return;
  const auto piece = std::string_view(unsent_).substr(0, due - written_);
  if (sent_) sent_->add(piece);
  responder_.send_data(piece);
  unsent_.erase(0, due - std::exchange(written_, due));
  // A connection may stay open for long after its reply.
  if (unsent_.empty()) unsent_.shrink_to_fit();
}

void Sender::pump() {
  if (!begun_) return;
  // Read before the write, which may wake the client and let it run ahead of us.
  const Duration now = clock_.now();
  if (now < release_) return alarm_.set(release_, [this] { pump(); });
  write_up_to(std::min(bytes_due(now), bytes_within_rate(now)));
  // A file is taken only as fast as the client reads it.
  while (file_ && !congested()) {
    take_from_file();
    write_up_to(std::min(bytes_due(now), bytes_within_rate(now)));
    responder_.flush();
  }
  const bool is_all_out = ended_ && written_ == made() && !dripping_;
  if (is_all_out && silence_ == Duration::zero() && finish_ == Finish::complete &&
      !std::exchange(end_sent_, true)) {
    if (sent_) sent_->has_ended = true;
    responder_.send_end(trailers_);
  }
  responder_.flush();
  if (source_ && !congested()) source_->resume();
  if (!is_all_out || responder_.backlog() > 0) return;
  if (on_sent_) std::exchange(on_sent_, nullptr)();
  if (finish_ == Finish::hang) return;
  if (silence_ == Duration::zero()) return responder_.finish(finish_, now);
  release_ = now + std::exchange(silence_, Duration::zero());
  over_ = {};
  rate_ = 0;
  alarm_.set(release_, [this] { pump(); });
}

}  // namespace brownout
