#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "mocks/http/request_handler.hpp"
#include "mocks/http/v1/message_reader.hpp"
#include "mocks/http/v1/sender.hpp"

namespace brownout {

/// The server's side of one HTTP connection: reads requests in turn, and notices the client leaving.
class Connection final : private StreamReader, private Sender::Owner {
 public:
  /// `on_closed` is called last, and is to destroy the Connection.
  Connection(std::unique_ptr<Stream> stream, const ConnectionInfo& info, RequestHandler& handler,
             Clock& clock, std::function<void()> on_closed);
  ~Connection() { handler_.buffered(buffered_, 0); }

  const ConnectionInfo& info() const { return info_; }
  /// Closes it now if it is idle, and otherwise after its reply.
  void retire();
  /// The run is over: a request that is still held is recorded as such.
  void give_up();

 private:
  void on_bytes(std::string_view bytes) override;
  void on_end(StreamEnd how, std::string_view why) override;
  void on_drained() override;
  bool outlives_half_close() const override { return true; }
  void sent(Finish finish, Duration at) override;

  void read_requests(std::string_view bytes);
  void begin_request();
  void answer_request();
  bool waits_for_link();
  void watch_idleness();
  void add_to_body(std::string_view piece);
  void count_buffers();
  void refuse(int status, const std::string& why);
  void close();

  std::unique_ptr<Stream> stream_;
  ConnectionInfo info_;
  RequestHandler& handler_;
  Clock& clock_;
  std::function<void()> on_closed_;
  MessageReader reader_{MessageReader::Kind::request};
  Request request_;
  std::string unread_;
  std::optional<Sender> sender_;
  std::optional<Duration> start_;  ///< of the request that is being read
  Alarm later_;
  Alarm idle_;
  Duration last_read_{};
  std::optional<Duration> half_closed_at_;
  bool waits_for_link_ = false;
  std::size_t buffered_ = 0;
  int exchange_ = 0;
  bool reading_ = false;
  bool answering_ = false;
  bool closing_ = false;
  bool retired_ = false;
};

}  // namespace brownout
