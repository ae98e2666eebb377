#pragma once

#include <string>

#include "core/base/clock.hpp"
#include "mocks/http/server/responder.hpp"
#include "mocks/net/network.hpp"

namespace brownout {

/// Frames the replies of one connection in turn. Its connection says what a `finish` does.
class Http1Responder : public Responder {
 public:
  std::size_t set_head(const Reply& reply, std::optional<std::uint64_t> length) final;
  void set_garbage(std::string_view bytes) final { framed_ = bytes; }
  void send_head(std::size_t bytes) final { released_ += bytes; }
  void send_data(std::string_view piece) final;
  void send_end(const Pairs& trailers) final;
  void flush() final;
  std::size_t backlog() const final { return wire_.backlog(); }

 protected:
  Http1Responder(Stream& stream, const Clock& clock) : wire_(stream), calendar_(clock) {}
  ~Http1Responder() = default;

  void respond_to(const Head& request);
  /// Whether the connection can carry another request after this reply.
  bool keeps_alive() const { return keep_alive_; }

 private:
  Stream& wire_;
  const Clock& calendar_;
  std::string framed_;
  std::size_t released_ = 0;  ///< of those bytes
  bool answers_head_ = false;
  bool keep_alive_ = true;
  bool knows_chunks_ = true;
  bool chunked_ = false;
};

}  // namespace brownout
