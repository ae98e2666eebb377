#pragma once

#include <optional>
#include <string>

#include "mocks/http/server/protocol.hpp"
#include "mocks/http/v1/http1_responder.hpp"
#include "mocks/http/v1/message_reader.hpp"

namespace brownout {

/// The server's side of an HTTP/1 connection: reads requests in turn, and notices the client leaving.
class Http1Connection final : public ServerProtocol, private Http1Responder {
 public:
  explicit Http1Connection(Accepted& accepted);
  ~Http1Connection() override;

  void on_bytes(std::string_view bytes) override;
  void on_end(StreamEnd how, std::string_view why) override;
  void on_drained() override;
  bool outlives_half_close() const override { return true; }
  void retire() override;
  void give_up() override;
  bool leave_run() override;

 private:
  void finish(Finish how, Duration at) override;

  RequestHandler& handler() const { return *accepted_.handler; }
  bool is_upgraded() const { return answering_ && sender_->status_sent() == switching_protocols; }
  void read_requests(std::string_view bytes);
  void begin_request();
  void answer_request();
  bool waits_for_link();
  void watch_idleness();
  void count_buffers();
  void refuse(int status, const std::string& why);
  void close();

  Accepted& accepted_;
  Stream& stream_ = *accepted_.stream;
  ConnectionInfo& info_ = accepted_.info;
  Clock& clock_ = accepted_.clock;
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
