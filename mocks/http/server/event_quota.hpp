#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "mocks/websocket/frames.hpp"

namespace brownout {

/// Lets so many server-sent events, lines of JSON, or messages of gRPC, of AWS or of a WebSocket, through of
/// a body that comes in any pieces.
class EventQuota {
 public:
  EventQuota(std::size_t events, const Reply& reply);

  /// The part of the next piece that is within it.
  std::string_view admit(std::string_view piece);
  bool is_spent() const { return left_ == 0; }

 private:
  bool ends_event(char byte);
  bool ends_message(char byte);

  std::size_t left_;
  bool is_grpc_;
  bool is_of_aws_;
  int line_ends_of_event_;
  std::optional<FrameReader> frames_;
  int line_ends_ = 0;
  std::string prefix_;  ///< of the message that is passing
  std::uint64_t message_bytes_ = 0;
};

}  // namespace brownout
