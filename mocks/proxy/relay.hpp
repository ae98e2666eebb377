#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "mocks/faults/fault.hpp"
#include "mocks/http/v1/fetch.hpp"
#include "mocks/http/v1/sender.hpp"

namespace brownout {

/// Passes one request on to a real server, and its reply back piece by piece. It sees the reply out even if
/// the client has left, since the ledger must know what the server did.
class Relay final : private Sender::Source {
 public:
  struct Handlers {
    /// Makes the delivery from the real reply, which has as much as `needs` asks for.
    std::function<Delivery(Reply, bool has_body)> shape;
    /// Gets the real reply with the beginning of its body, or else why there was none. Destroys the Relay.
    std::function<void(const std::optional<Reply>&, std::string_view problem)> on_end;
  };

  /// Without a sender, the client has been answered already.
  Relay(Clock& clock, Sender* sender, Needs needs, Handlers handlers);
  ~Relay();

  /// `request` must outlive the Relay.
  void start(Network& network, const Origin& origin, const Request& request, Duration at);

 private:
  void resume() override;
  void detach() override;
  void on_head(Head& head);
  void on_body(std::string_view piece);
  void finish(FetchError error, std::string_view why);
  void stream_from_here();

  Clock& clock_;
  Sender* sender_;
  Needs needs_;
  Handlers handlers_;
  Alarm alarm_;
  std::unique_ptr<Fetch> fetch_;
  std::optional<Reply> reply_;
  std::optional<std::uint64_t> length_;
  bool head_only_ = false;
  bool streaming_ = false;
};

}  // namespace brownout
