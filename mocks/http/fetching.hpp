#pragma once

#include <functional>
#include <string_view>

#include "mocks/http/message.hpp"
#include "mocks/net/network.hpp"

namespace brownout {

/// Why no whole reply came. After `unreachable` and `not_http2` nothing was sent; after the others the
/// request's fate is unknown.
enum class FetchError { none, unreachable, not_http2, broken, not_http };

/// One request on a connection of its own, with the reply handed on piece by piece. Destroying it closes
/// the connection.
class Fetching {
 public:
  /// Only `on_end` may destroy it.
  struct Handlers {
    std::function<void(Head&)> on_head;
    std::function<void(std::string_view)> on_body;
    std::function<void(FetchError, std::string_view why)> on_end;
    std::function<void(Pairs&)> on_trailers;  ///< needed only for HTTP/2
  };

  virtual ~Fetching() = default;

  void pause(bool paused);
  bool is_connecting() const { return stream_ && stream_->is_connecting(); }
  /// Of a request that `is_open`, or of a WebSocket.
  virtual void send_more(std::string_view /*piece*/, bool /*is_last*/) {}

 protected:
  Fetching(std::unique_ptr<Stream> stream, Handlers handlers)
      : stream_(std::move(stream)), handlers_(std::move(handlers)) {}

  /// Closes the connection and calls `on_end`, so nothing may follow it.
  void finish(FetchError error, std::string_view why);

  std::unique_ptr<Stream> stream_;
  Handlers handlers_;
};

/// Drops the headers that describe one connection and not the message.
void erase_hop_headers(Pairs& headers);
/// Those of a request as it is passed on, without its Host.
Pairs headers_to_pass_on(const Request& request);
/// The next block of the part of a body that is not in memory. `rest` is let go of at its end.
std::string next_block(std::shared_ptr<std::FILE>& rest);

}  // namespace brownout
