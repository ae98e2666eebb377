#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "mocks/http/message.hpp"

// WebSocket on the wire, as RFC 6455 has it.
namespace brownout {

enum class Opcode : std::uint8_t { continuation = 0, text = 1, binary = 2, close = 8, ping = 9, pong = 10 };
enum class CloseCode : std::uint16_t {
  normal = 1000,
  going_away = 1001,
  protocol_error = 1002,
  too_big = 1009,
  server_error = 1011
};

bool asks_for_websocket(const Head& request);
/// The reply that accepts such a request.
Reply websocket_handshake(const Head& request);

/// As a server sends them.
std::string websocket_frame(Opcode opcode, std::string_view payload);
std::string close_frame(CloseCode code);

/// Cuts a stream into messages and control frames, and keeps only the beginning of a long one.
class FrameReader {
 public:
  FrameReader() = default;
  explicit FrameReader(std::size_t most_kept) : most_kept_(most_kept) {}

  /// Takes bytes until one is whole, or they run out.
  bool next(std::string_view& bytes);

  Opcode opcode() const { return is_control() ? frame_opcode() : message_opcode_; }
  bool is_control() const { return frame_opcode() >= Opcode::close; }
  const std::string& payload() const { return is_control() ? control_ : message_; }
  /// The bytes are no frames, and all later ones are passed over.
  bool is_broken() const { return is_broken_; }

 private:
  Opcode frame_opcode() const { return static_cast<Opcode>(byte_of_head(0) & 0x0FU); }
  unsigned byte_of_head(std::size_t place) const { return static_cast<unsigned char>(head_[place]); }
  std::size_t size_of_head() const;
  bool read_head(std::string_view& bytes);
  void read_payload(std::string_view& bytes);

  std::size_t most_kept_ = 0;
  std::string head_;
  std::string message_;
  std::string control_;
  Opcode message_opcode_ = Opcode::text;
  std::uint64_t length_ = 0;
  std::uint64_t read_ = 0;
  bool has_head_ = false;
  bool is_broken_ = false;
};

struct WebSocketMessages {
  std::vector<std::string> texts;
  std::size_t others = 0;  ///< that are binary

  explicit WebSocketMessages(std::string_view frames);
  /// One to a line.
  std::string lines() const;
};

}  // namespace brownout
