#pragma once

#include "core/base/placeholders.hpp"
#include "mocks/apis/api.hpp"
#include "mocks/grpc/schema.hpp"
#include "mocks/http/server/request_handler.hpp"

namespace brownout {

/// The dialect of every call of gRPC, to whichever upstream. Between `decode` and `encode` a message is JSON.
/// Of a method that its schema lacks, the bytes are compared and passed on, but never shown.
class GrpcApi final : public Api {
 public:
  explicit GrpcApi(GrpcSchema schema = {}) : schema_(std::move(schema)) {}

  const GrpcSchema& schema() const { return schema_; }
  /// `speaks_first`: the reply may begin before the client has sent a message.
  Duplex duplex(std::string_view path, bool is_passed_on, bool speaks_first) const;

  std::string_view name() const override { return "grpc"; }
  void decode(ParsedRequest& parsed) const override;
  std::optional<ControlMessage> control_message(const ApiRequest& request) const override;
  bool may_stream(const ParsedRequest& parsed) const override;
  void wrap(Reply& reply, const ApiRequest& request, bool as_stream) const override;
  void finish(Delivery& delivery, const ApiRequest& request) const override;
  void encode(Delivery& delivery, const ApiRequest& request) const override;
  Reply decoded(Reply real, const ParsedRequest& parsed) const override;

  Reply error(int status, std::string_view message, const ParsedRequest& parsed) const override;
  std::optional<Reply> soft_error(const ParsedRequest& parsed) const override;
  bool put_hint(Reply& error, Duration wait) const override;

 private:
  GrpcSchema schema_;
};

/// With its `proto`, or with none.
const GrpcApi& grpc_api_of(const UpstreamSpec& upstream);

/// Answers each further message of a bidirectional call from a route's reply. `outer` fills in what is not
/// taken from the message.
Continuation further_replies(const ApiRequest& opening, const ReplySpec& reply, Lookup outer);

}  // namespace brownout
