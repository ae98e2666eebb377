#include "mocks/websocket/server_side.hpp"

namespace brownout {

void WebSocketServerSide::send_text(std::string_view text) {
  if (sender()) sender()->feed(websocket_frame(Opcode::text, text));
}

void WebSocketServerSide::say_close(CloseCode code) {
  has_said_close_ = true;
  if (sender()) sender()->feed(close_frame(code));
}

void WebSocketServerSide::close_with(const std::string& frame) {
  if (sender() && !has_said_close_) sender()->feed(frame);
  if (sender()) sender()->end(true, {});
}

void WebSocketServerSide::more_of_request(std::string_view piece, bool /*is_last*/) {
  while (sender() && from_client_.next(piece)) {
    if (from_client_.opcode() == Opcode::text) on_text(from_client_.payload());
    if (from_client_.opcode() == Opcode::ping)
      sender()->feed(websocket_frame(Opcode::pong, from_client_.payload()));
    if (from_client_.opcode() == Opcode::close)
      close_with(websocket_frame(Opcode::close, from_client_.payload()));
  }
  if (from_client_.is_broken()) close_with(close_frame(CloseCode::protocol_error));
}

}  // namespace brownout
