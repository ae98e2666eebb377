#pragma once

#include <string>
#include <string_view>

#include "core/model/history.hpp"
#include "mocks/http/delivery.hpp"

namespace brownout {

struct GrpcMethod;

/// A request or a reply as text, within a few kilobytes, and without the values of credentials' headers.
std::string transcribe(std::string_view first_line, const Pairs& headers, std::string_view body);

/// Follows a delivery on its way out, since a fault, a real server or the client may end it early.
class ReplyTranscript {
 public:
  /// `method` is that of a call of gRPC, if its schema is known.
  ReplyTranscript(Delivery& delivery, const GrpcMethod* method);

  /// What was sent, and a mark if the rest was not. The exchange is over.
  std::string text(const Exchange& exchange, Ending ending) const;

 private:
  std::string body() const;
  std::string mark(Ending ending) const;

  std::shared_ptr<SentReply> sent_ = std::make_shared<SentReply>();
  const GrpcMethod* method_;
  int status_ = 0;  ///< 0 for bytes that are no HTTP
  Pairs headers_;
  bool is_cut_;
};

}  // namespace brownout
