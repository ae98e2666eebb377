#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

#include "mocks/http/message.hpp"

namespace brownout {

/// Reads HTTP messages from bytes as they come, with Beast's parser and without any I/O.
class MessageReader {
 public:
  enum class Kind { request, reply, reply_to_head };
  enum class Found { nothing_yet, head, body, end, not_http, head_too_large, body_too_large };

  explicit MessageReader(Kind kind);
  ~MessageReader();

  /// Takes what it needs from the front of `bytes`; call it until it gives `nothing_yet`. After `end` it
  /// starts on the next message.
  Found read(std::string_view& bytes);
  /// The stream has ended: whether that completes the message.
  bool ends_with_stream();

  /// Valid from `head` on, and the caller's to move from.
  Head& head();
  /// The piece that `body` announced, valid until the next read.
  std::string_view piece() const;
  /// Why the bytes are `not_http`.
  std::string problem() const;

  class Parser;

 private:
  std::unique_ptr<Parser> parser_;
};

}  // namespace brownout
