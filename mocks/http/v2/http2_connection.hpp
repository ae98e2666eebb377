#pragma once

#include <map>
#include <optional>
#include <vector>

#include "mocks/http/v2/http2_stream.hpp"

namespace brownout {

/// The server's side of an HTTP/2 connection: its streams, and what befalls all of them at once.
class Http2Connection final : public ServerProtocol, private Http2Session::Events {
 public:
  explicit Http2Connection(Accepted& accepted);
  ~Http2Connection() override;

  void on_bytes(std::string_view bytes) override;
  void on_end(StreamEnd how, std::string_view why) override;
  void on_drained() override { send_frames(); }
  void retire() override;
  void give_up() override;
  bool leave_run() override;

  // For its streams. None of these destroys one, so they may be called from within its Sender.

  /// This stream's request is about to be handed on: where it came in.
  ConnectionInfo admit(StreamId id);
  /// Writes what there is to write, unless that is about to be done anyway.
  void send_frames();
  void write_between_frames(std::string_view bytes) { between_frames_ += bytes; }
  void resume_soon(StreamId id) { resumable_.push_back(id); }
  /// Tells the client that this stream and the later ones were not processed.
  void go_away_before(StreamId id, int exchange);
  /// A freeze, a close or a reset. It takes effect after the replies that were already made.
  void strike(const SharedFault& fault);
  void stream_ended();
  void count_buffers(std::size_t before, std::size_t now);

 private:
  void on_headers_begin(StreamId id) override;
  void on_header(StreamId id, std::string_view name, std::string_view value) override;
  void on_headers_end(StreamId id, bool ends_stream) override;
  void on_data(StreamId id, std::string_view piece) override;
  void on_peer_end(StreamId id) override;
  void on_framed(StreamId id, bool ends_stream) override;
  void on_stream_closed(StreamId id) override;
  void on_invalid_frame(std::string_view why) override;

  Http2Stream* stream_of(StreamId id);
  void write_frames();
  void apply_strike();
  void go_away(StreamId last);
  void watch_idleness();
  void drop_closed_streams();
  void close();

  Accepted& accepted_;
  std::map<StreamId, Http2Stream> streams_;
  Http2Session session_{Http2Session::Side::server, *this};
  std::pair<StreamId, Http2Stream*> latest_{};  ///< most events are about the same stream as the one before
  std::vector<StreamId> resumable_;
  std::vector<StreamId> closed_;
  std::string out_;
  std::string between_frames_;
  std::optional<SharedFault> struck_;
  std::optional<StreamId> last_promised_;  ///< by its GOAWAY
  int goaway_exchange_ = 0;
  StreamId last_opened_ = 0;
  StreamId last_admitted_ = 0;
  int at_work_ = 0;
  std::size_t buffered_ = 0;
  Alarm later_;
  Alarm idle_;
  bool is_busy_ = false;     ///< within nghttp2, or within `send_frames`
  bool is_reading_ = false;  ///< within `on_bytes`, which drops the closed streams at its end
  bool is_struck_ = false;   ///< `struck_` has taken effect
  bool closing_ = false;
};

}  // namespace brownout
