#pragma once

#include <functional>
#include <memory>
#include <string>

#include "mocks/http/url.hpp"
#include "mocks/http/v1/message_reader.hpp"
#include "mocks/net/network.hpp"
#include "mocks/net/tls.hpp"

namespace brownout {

/// Why no whole reply came. After `unreachable` nothing was sent; after the others the request's fate is
/// unknown.
enum class FetchError { none, unreachable, broken, not_http };

/// One request on a connection of its own, with the reply handed on piece by piece. Destroying it closes
/// the connection.
class Fetch final : private StreamReader {
 public:
  /// Only `on_end` may destroy the Fetch.
  struct Handlers {
    std::function<void(Head&)> on_head;
    std::function<void(std::string_view)> on_body;
    std::function<void(FetchError, std::string_view why)> on_end;
  };

  /// `trust` is needed only for https. The request's own Host, length and connection headers are replaced.
  Fetch(Network& network, const Origin& origin, const TlsContext& trust, const Request& request,
        Handlers handlers);

  void pause(bool paused);

 private:
  void on_bytes(std::string_view bytes) override;
  void on_end(StreamEnd how, std::string_view why) override;
  void on_drained() override;
  void finish(FetchError error, std::string_view why);

  std::unique_ptr<Stream> stream_;
  MessageReader reader_;
  Handlers handlers_;
  std::shared_ptr<std::FILE> rest_;
  std::string unread_;
  bool interim_ = false;  ///< the message being read is a 1xx
};

/// Drops the headers that describe one connection and not the message.
void erase_hop_headers(Pairs& headers);

}  // namespace brownout
