#pragma once

#include <array>
#include <functional>
#include <memory>
#include <optional>
#include <set>

#include "mocks/faults/fault.hpp"
#include "mocks/http/fetching.hpp"
#include "mocks/http/server/sender.hpp"
#include "mocks/http/url.hpp"
#include "mocks/websocket/frames.hpp"

namespace brownout {

/// The way to the real servers of a run.
struct RealServers {
  Network& network;
  std::set<std::string> without_http2;  ///< the authorities that have turned out so
};

/// Passes one request on to a real server, and its reply back piece by piece. It sees the reply out even if
/// the client has left, since the ledger must know what the server did.
class Relay final : private Sender::Source {
 public:
  struct Handlers {
    /// Makes the delivery from the real reply, which has as much as `needs` asks for.
    std::function<Delivery(Reply, bool has_body)> shape;
    /// Gets the real reply with the beginning of its body, or else why there was none. Destroys the Relay.
    std::function<void(const std::optional<Reply>&, std::string_view problem)> on_end;
    /// Gets the real reply before the client gets its trailers. May be empty.
    std::function<void(const Reply&)> on_trailers;
    /// Gets each piece of the body. May be empty.
    std::function<void(std::string_view)> on_body;
  };

  /// Without a sender, the client has been answered already.
  Relay(Clock& clock, Sender* sender, Needs needs, Handlers handlers);
  ~Relay();

  /// A request of HTTP/2 goes on as that if the server speaks it. The arguments must outlive the Relay.
  void start(RealServers& servers, const Origin& origin, const Request& request, bool came_encrypted,
             Duration at);
  /// `on_end` is to get as much of the body as fits in memory.
  void keep_whole_reply() { keeps_whole_ = true; }
  /// The server is on the run's clock, which sees by itself whether that is working.
  void let_time_be_skipped() { holds_clock_ = false; }
  /// It passes a stream on that may last for as long as its client stays.
  bool is_open_ended() const { return sender_ && reply_ && reply_->streamed; }
  /// Of a WebSocket.
  bool server_closed_first() const { return first_to_close_ == Side::server; }
  /// Whether the real server has answered in HTTP/2.
  bool got_http2() const { return got_http2_; }
  /// When the real server gave its status, in the head or in gRPC's trailers. The body may end much later.
  Duration status_at() const { return status_at_; }

 private:
  enum class Side { client, server };

  void look_for_close(Side side, std::string_view piece);
  void resume() override;
  void detach() override;
  void more_of_request(std::string_view piece, bool is_last) override;
  void fetch(RealServers& servers, const Origin& origin, const Request& request);
  void on_head(Head& head);
  void on_trailers(Pairs& trailers);
  void on_body(std::string_view piece);
  void finish(FetchError error, std::string_view why);
  void rest_for(Duration length);
  void stream_from_here();

  Clock& clock_;
  Sender* sender_;
  Needs needs_;
  Handlers handlers_;
  Alarm alarm_;
  std::unique_ptr<Fetching> fetch_;
  std::string early_;  ///< more of the request, which came before `fetch_` began
  bool has_whole_request_ = true;
  bool prefers_http2_ = false;
  bool keeps_whole_ = false;
  bool holds_clock_ = true;
  bool got_http2_ = false;
  std::optional<Reply> reply_;
  Duration status_at_{};
  std::optional<std::uint64_t> length_;
  bool head_only_ = false;
  bool streaming_ = false;
  std::array<FrameReader, 2> frames_;  ///< by side
  std::optional<Side> first_to_close_;
};

}  // namespace brownout
