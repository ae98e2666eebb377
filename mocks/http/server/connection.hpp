#pragma once

#include <functional>
#include <memory>
#include <string>

#include "mocks/http/server/protocol.hpp"

namespace brownout {

/// The server's side of one connection. It speaks HTTP/2 if the client opens with that, and otherwise HTTP/1.
class Connection final : private StreamReader {
 public:
  /// `on_closed` is called last, and is to destroy the Connection.
  Connection(std::unique_ptr<Stream> stream, const ConnectionInfo& info, RequestHandler& handler,
             Clock& clock, std::function<void()> on_closed);

  const ConnectionInfo& info() const { return accepted_.info; }
  void retire();
  void give_up() { protocol_->give_up(); }
  /// True if it is idle, and can now outlive its handler. It must join another run before it reads again.
  bool leave_run() { return !accepted_.info.bad_certificate && protocol_->leave_run(); }
  void join_run(int number, RequestHandler& handler, std::function<void()> on_closed);
  /// It is of an earlier run, and has carried nothing in this one.
  bool is_dormant() const { return is_dormant_; }

 private:
  void on_bytes(std::string_view bytes) override;
  void on_end(StreamEnd how, std::string_view why) override { protocol_->on_end(how, why); }
  void on_drained() override { protocol_->on_drained(); }
  bool outlives_half_close() const override { return protocol_->outlives_half_close(); }

  Accepted accepted_;
  std::unique_ptr<ServerProtocol> protocol_;
  std::string opening_;
  bool is_decided_ = false;
  bool is_dormant_ = false;
};

}  // namespace brownout
