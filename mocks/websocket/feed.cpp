#include "mocks/websocket/feed.hpp"

namespace brownout {

Feed::Feed(const Setup& setup, Delivery delivery, const WebSocketSpec& spec)
    : WebSocketServerSide(setup, 0), spec_(spec) {
  for (std::string& text : WebSocketMessages(std::exchange(delivery.reply->body, {})).texts)
    unsent_.push_back(std::move(text));
  send_at(clock().now() + delivery.delay + spec.interval);
  setup.sender.begin(std::move(delivery), std::nullopt);
}

void Feed::send_at(Duration moment) {
  if (unsent_.empty() && !spec_.closes) return;
  next_.set(moment, [this, moment] {
    if (unsent_.empty()) return say_close(CloseCode::normal);
    const std::string text = std::move(unsent_.front());
    unsent_.pop_front();
    send_at(moment + spec_.interval);
    send_text(text);
  });
}

}  // namespace brownout
