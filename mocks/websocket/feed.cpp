#include "mocks/websocket/feed.hpp"

namespace brownout {

Feed::Feed(Clock& clock, Sender& sender, Delivery delivery, const WebSocketSpec& spec,
           std::function<void()> on_end)
    : clock_(clock), sender_(&sender), spec_(spec), on_end_(std::move(on_end)) {
  for (std::string& text : WebSocketMessages(std::exchange(delivery.reply->body, {})).texts)
    unsent_.push_back(std::move(text));
  send_at(clock.now() + delivery.delay + spec.interval);
  sender.attach(*this);
  sender.begin(std::move(delivery), std::nullopt);
}

void Feed::detach() {
  sender_ = nullptr;
  next_.set(Duration::min(), on_end_);
}

void Feed::send_at(Duration moment) {
  if (unsent_.empty() && !spec_.closes) return;
  next_.set(moment, [this, moment] {
    // It then waits for the client's own close.
    has_said_close_ = unsent_.empty();
    if (has_said_close_) return sender_->feed(close_frame(CloseCode::normal));
    const std::string frame = websocket_frame(Opcode::text, unsent_.front());
    unsent_.pop_front();
    send_at(moment + spec_.interval);
    sender_->feed(frame);
  });
}

void Feed::close_with(const std::string& frame) {
  if (!has_said_close_) sender_->feed(frame);
  if (sender_) sender_->end(true, {});
}

void Feed::more_of_request(std::string_view piece, bool /*is_last*/) {
  while (sender_ && from_client_.next(piece)) {
    if (from_client_.opcode() == Opcode::ping)
      sender_->feed(websocket_frame(Opcode::pong, from_client_.payload()));
    if (from_client_.opcode() == Opcode::close)
      close_with(websocket_frame(Opcode::close, from_client_.payload()));
  }
  if (sender_ && from_client_.is_broken()) close_with(close_frame(CloseCode::protocol_error));
}

}  // namespace brownout
