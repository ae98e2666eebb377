#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "mocks/http/delivery.hpp"

namespace brownout {

/// Frames one reply in the version of HTTP that its request came in. What is sent when is up to the Sender.
class Responder {
 public:
  /// Prepares the head, and gives its size on the wire.
  virtual std::size_t set_head(const Reply& reply, std::optional<std::uint64_t> length) = 0;
  /// Prepares bytes that are no HTTP, in the place of a head.
  virtual void set_garbage(std::string_view bytes) = 0;

  /// These take effect at the next `flush`. The head comes first, in one piece or in several.
  virtual void send_head(std::size_t bytes) = 0;
  virtual void send_data(std::string_view piece) = 0;
  virtual void send_end(const Pairs& trailers) = 0;
  virtual void flush() = 0;

  /// What the client has not taken yet. When that shrinks, the Sender is pumped.
  virtual std::size_t backlog() const = 0;
  /// The last byte went out at `at`. The Sender touches nothing of its own after this call.
  virtual void finish(Finish how, Duration at) = 0;

 protected:
  ~Responder() = default;
};

}  // namespace brownout
