#include "harness/record/grpc_exchange.hpp"

#include "core/base/json_path.hpp"
#include "mocks/grpc/status.hpp"
#include "mocks/routing/parsed_request.hpp"

namespace brownout {

std::string decode_grpc(SeenExchange& exchange, const GrpcApi& api) {
  ParsedRequest parsed(exchange.request);
  api.decode(parsed);
  const GrpcMethod* method = parsed.meaning().method;
  exchange.grpc = {parsed.meaning().intent, method != nullptr,
                   method && method->request.has_text_field("request_id")};
  Reply& reply = exchange.reply = api.decoded(std::move(exchange.reply), parsed);
  erase_header(reply.headers, "grpc-accept-encoding");
  if (reply.status == 200) erase_header(reply.headers, grpc_status_header);
  exchange.request.body = parsed.json() && parsed.json()->is_object() ? as_json(*parsed.json()) : "";
  set_header(exchange.request.head.headers, "content-type", "application/json");
  const auto messages = method && method->is_bidirectional() ? parse_json(reply.body) : std::nullopt;
  if (!messages || array_in(*messages).empty()) return "";
  // The route of a conversation answers each message alike.
  reply.body = as_json(messages->get_array().front());
  return messages->get_array().size() > 1 ? "all replies in " + method->path + " but the first" : "";
}

}  // namespace brownout
