#pragma once

#include <deque>
#include <functional>

#include "mocks/http/server/sender.hpp"
#include "mocks/spec.hpp"
#include "mocks/websocket/frames.hpp"

namespace brownout {

/// The mock's side of a WebSocket: sends the messages of a reply one by one, and answers pings and a close.
class Feed final : private Sender::Source {
 public:
  /// `on_end` is called from the event loop, and is to destroy the Feed.
  Feed(Clock& clock, Sender& sender, Delivery delivery, const WebSocketSpec& spec,
       std::function<void()> on_end);

 private:
  void resume() override {}
  void detach() override;
  void more_of_request(std::string_view piece, bool is_last) override;
  void send_at(Duration moment);
  void close_with(const std::string& frame);

  Clock& clock_;
  Sender* sender_;
  const WebSocketSpec& spec_;
  std::function<void()> on_end_;
  Alarm next_{clock_};
  std::deque<std::string> unsent_;
  FrameReader from_client_;
  bool has_said_close_ = false;
};

}  // namespace brownout
