#pragma once

#include "mocks/http/server/carrier.hpp"
#include "mocks/websocket/frames.hpp"

namespace brownout {

/// The mock's side of a WebSocket. It answers pings and a close.
class WebSocketServerSide : public Carrier {
 protected:
  /// Of a client's message, only so many bytes are kept.
  WebSocketServerSide(const Setup& setup, std::size_t most_kept) : Carrier(setup), from_client_(most_kept) {}

  void send_text(std::string_view text);
  /// It then waits for the client's own close.
  void say_close(CloseCode code);
  /// It does not wait.
  void close_with(const std::string& frame);
  virtual void on_text(const std::string& /*text*/) {}

 private:
  void more_of_request(std::string_view piece, bool is_last) final;

  FrameReader from_client_;
  bool has_said_close_ = false;
};

}  // namespace brownout
