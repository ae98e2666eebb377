#pragma once

#include <optional>
#include <string>

#include "mocks/http/server/protocol.hpp"
#include "mocks/http/v2/session.hpp"

namespace brownout {

class Http2Connection;

/// One request of an HTTP/2 connection, and its reply.
class Http2Stream final : private Responder {
 public:
  Http2Stream(Http2Connection& connection, Accepted& accepted, Http2Session& session, StreamId id);

  void on_header(std::string_view name, std::string_view value);
  void on_headers_end(bool ends_stream);
  void on_data(std::string_view piece);
  void on_request_end();
  void on_framed(bool ends_stream);
  /// The client has reset it, or its connection has ended; or else both sides are done.
  void on_closed();

  /// Lets its Sender go on, if that was waiting for the client.
  void resume();
  /// Its connection has met the fault of another stream, or its own.
  void lose_to(const SharedFault& fault);
  /// Records its exchange as ended in this way, if that is still open.
  void end_exchange(Ending ending, Duration at);

  bool is_at_work() const { return stage_ != Stage::over; }

 private:
  enum class Stage { head, body, answering, over };

  std::size_t set_head(const Reply& reply, std::optional<std::uint64_t> length) override;
  void set_garbage(std::string_view bytes) override;
  void send_head(std::size_t bytes) override { head_left_ -= bytes; }
  void send_data(std::string_view piece) override { body_.bytes += piece; }
  void send_end(const Pairs& trailers) override;
  void flush() override;
  std::size_t backlog() const override;
  void finish(Finish how, Duration at) override;

  void submit_head();
  void answer_when_due();
  void answer();
  void refuse(int status, const std::string& why);
  void count_buffers();
  bool is_heard() const { return stage_ == Stage::answering && !is_muted_; }

  Http2Connection& connection_;
  Accepted& accepted_;
  Http2Session& session_;
  StreamId id_;
  Stage stage_ = Stage::head;

  Request request_;
  std::size_t head_size_ = 0;  ///< as SETTINGS_MAX_HEADER_LIST_SIZE counts it
  std::uint64_t received_ = 0;
  std::size_t unconsumed_ = 0;  ///< what a slow link has not carried yet
  Duration start_{};
  const FaultRule* slow_upload_ = nullptr;
  Duplex duplex_;
  Alarm later_;
  bool request_ended_ = false;

  int exchange_ = 0;
  int status_ = 0;
  Pairs headers_;
  std::string garbage_;
  std::size_t head_left_ = 0;
  OutgoingBody body_;
  std::size_t buffered_ = 0;
  bool head_submitted_ = false;
  bool head_framed_ = false;
  bool end_framed_ = false;
  bool is_waiting_ = false;  ///< its Sender is, for the backlog to shrink
  bool is_muted_ = false;    ///< its connection is frozen
  std::optional<Sender> sender_;
};

}  // namespace brownout
