#pragma once

#include <deque>

#include "mocks/spec.hpp"
#include "mocks/websocket/server_side.hpp"

namespace brownout {

/// Sends the messages of a route's reply one by one.
class Feed final : public WebSocketServerSide {
 public:
  Feed(const Setup& setup, Delivery delivery, const WebSocketSpec& spec);

 private:
  void send_at(Duration moment);

  const WebSocketSpec& spec_;
  Alarm next_{clock()};
  std::deque<std::string> unsent_;
};

}  // namespace brownout
