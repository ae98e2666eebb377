#include "mocks/grpc/grpc_api.hpp"

#include <fmt/format.h>

#include "core/base/json_path.hpp"
#include "mocks/grpc/bodies.hpp"
#include "mocks/grpc/health.hpp"
#include "mocks/grpc/status.hpp"
#include "mocks/http/event_stream.hpp"
#include "mocks/http/grpc_frames.hpp"
#include "mocks/routing/parsed_request.hpp"
#include "mocks/routing/replies.hpp"

namespace brownout {
namespace {

bool is_all_in_headers(const Reply& reply) {
  return find_header(reply.headers, grpc_status_header).has_value();
}

/// What the body of an error says, for its grpc-message.
std::string words_of_error(const Reply& reply) {
  const auto json = parse_json(reply.body).value_or(nullptr);
  for (const auto* key : {"message", "error"}) {
    if (member(json, key).is_string()) return as_text(member(json, key));
  }
  return json.is_structured() ? "" : reply.body;
}

/// The scenario's mistake is told once; the client gets what a server with that bug would send.
std::string body_or_broken_message(const Reply& reply, const GrpcMethod* method, std::string* mistake) {
  try {
    return encoded_body(reply, method);
  } catch (const std::invalid_argument& cause) {
    if (mistake && mistake->empty()) {
      *mistake = method ? fmt::format("a reply to {} is no {} once its placeholders are filled in: {}",
                                      method->path, method->reply.name(), cause.what())
                        : "a route answers a call of gRPC that its upstream has no `proto` for";
    }
    // The last field number, with a wire type that does not exist. Some parsers accept a field that is cut.
    return grpc_frame("\xff\xff\xff\xff\x0f");
  }
}

}  // namespace

Duplex GrpcApi::duplex(std::string_view path, bool is_passed_on, bool speaks_first) const {
  using namespace std::chrono_literals;
  const GrpcMethod* method = schema_.method_at(path);
  // Of an unknown method only a pause shows that the client is waiting.
  if (!method && !is_reflection(path)) return {.after_silence = is_passed_on ? 250ms : forever};
  if (method && !method->is_bidirectional()) return {};
  return {.at_first_message = true, .after_silence = is_passed_on || speaks_first ? 250ms : forever};
}

void GrpcApi::decode(ParsedRequest& parsed) const {
  const GrpcMethod* method = schema_.method_at(parsed.path());
  ParsedRequest::Meaning meaning{.protocol = Protocol::grpc,
                                 .method = method,
                                 .intent = method ? method->intent : intent_by_name(parsed.path())};
  const Request& request = parsed.request();
  std::string json;
  try {
    json = body_as_json(request.body, method ? &method->request : nullptr,
                        method && method->takes_stream && !method->gives_stream);
  } catch (const std::invalid_argument& cause) {
    if (method) meaning.problem = cause.what();
  }
  auto value = parse_json(json);
  // Without names, nothing tells which of its fields are credentials.
  if (!value || !method)
    json = request.body.empty() ? "" : fmt::format("({} of protobuf)", counted(request.body_bytes, "byte"));
  if (!value && !request.body.empty()) value = token(request.body_digest);
  if (value) meaning.arguments = std::make_shared<boost::json::value>(std::move(*value));
  meaning.body = std::make_shared<std::string>(std::move(json));
  parsed.set_meaning(std::move(meaning));
}

std::optional<Api::ControlMessage> GrpcApi::control_message(const ApiRequest& request) const {
  const std::string_view path = request.parsed.path();
  const RouteSpec* route = request.parsed.route();
  ControlMessage message{.reply = {.headers = {{"content-type", std::string(grpc_content_type)}},
                                   .streamed = true,
                                   .trailers = grpc_status_fields(GrpcCode::ok, "")}};
  if (path == grpc_health::watch || (path == grpc_health::check && !route)) {
    message.reply.body = grpc_frame(grpc_health::serving_message);
    message.stays_open = path == grpc_health::watch;
    return message;
  }
  if (!is_reflection(path)) return std::nullopt;
  const auto answer = [this](std::string_view frame) {
    return grpc_frame(reflection_reply(schema_, frame.substr(grpc_prefix_bytes)));
  };
  const Request& opening = request.parsed.request();
  message.goes_on = message_by_message(answer);
  message.reply.body = message.goes_on(opening.body);
  if (!opening.is_open) message.goes_on = nullptr;
  return message;
}

bool GrpcApi::may_stream(const ParsedRequest& parsed) const {
  return parsed.meaning().method && parsed.meaning().method->gives_stream;
}

void GrpcApi::wrap(Reply& reply, const ApiRequest& request, bool) const {
  const GrpcMethod* method = request.parsed.meaning().method;
  if (reply.status >= 300 || is_grpc(reply.headers)) return;
  if (!method && request.parsed.route()->catch_all) reply.body = "{}";
  if (!method || !method->gives_stream || reply.streamed) return;
  std::string events;
  const bool has_nothing_to_answer = method->takes_stream && request.parsed.request().body.empty();
  for (const auto& message :
       has_nothing_to_answer ? std::vector<std::string>{} : json_messages_of(reply, *method))
    events += format_event("", message);
  reply.body = std::move(events);
  reply.streamed = true;
}

void GrpcApi::finish(Delivery& delivery, const ApiRequest&) const {
  if (!delivery.reply) return;
  Reply& reply = *delivery.reply;
  const auto own_code = is_all_in_headers(reply) ? grpc_code_of(reply) : std::nullopt;
  const GrpcCode code = own_code.value_or(grpc_code_for(reply.status));
  if (code != GrpcCode::ok) {
    const std::string words = words_of_error(reply);
    set_headers(reply.headers, grpc_status_fields(code, words));
    erase_header(reply.headers, "Content-Type");
    reply = {.status = reply.status < 400 ? http_status_for(code) : reply.status,
             .headers = std::move(reply.headers)};
    return;
  }
  reply.status = 200;
  erase_header(reply.headers, grpc_status_header);
  if (!std::exchange(delivery.last_event, {}).empty()) {
    reply.trailers = grpc_status_fields(GrpcCode::unavailable, "The stream failed");
  } else if (delivery.events || delivery.finish != Finish::complete) {
    // An OK would say that nothing is missing, and no client could know better.
    reply.trailers.clear();
  } else if (reply.trailers.empty()) {
    reply.trailers = grpc_status_fields(GrpcCode::ok, "");
  }
}

void GrpcApi::encode(Delivery& delivery, const ApiRequest& request) const {
  if (!delivery.reply) return;
  Reply& reply = *delivery.reply;
  const bool is_page = find_header(reply.headers, "Content-Type") == "text/html";
  // What a proxy in between answers is no gRPC.
  if (!is_all_in_headers(reply) && (reply.status != 200 || is_page)) return reply.trailers.clear();
  if (!is_all_in_headers(reply) && !is_grpc(reply.headers) && !reply.body.empty()) {
    const GrpcMethod* method = request.parsed.meaning().method;
    const bool is_health = !method && !delivery.fails && request.parsed.path() == grpc_health::check;
    reply.body =
        is_health ? grpc_frame(grpc_health::serving_message)
                  : body_or_broken_message(reply, method, delivery.fails ? nullptr : &request.memory.error);
  }
  reply.status = 200;
  reply.streamed = !is_all_in_headers(reply);
  erase_header(reply.headers, "Cache-Control");
  if (!is_grpc(reply.headers)) set_header(reply.headers, "content-type", std::string(grpc_content_type));
}

Reply GrpcApi::decoded(Reply real, const ParsedRequest& parsed) const {
  const GrpcMethod* method = parsed.meaning().method;
  if (const auto code = grpc_code_of(real); code && code != GrpcCode::ok) {
    set_headers(real.headers, real.trailers);
    return {.status = http_status_for(*code), .headers = std::move(real.headers)};
  }
  if (!method || !is_grpc(real.headers) || real.body.empty()) return real;
  try {
    real.body = body_as_json(real.body, &method->reply, method->gives_stream);
  } catch (const std::invalid_argument&) {
    return real;
  }
  real.streamed = false;
  erase_header(real.headers, "grpc-encoding");
  set_header(real.headers, "content-type", "application/json");
  return real;
}

Reply GrpcApi::error(int status, std::string_view message, const ParsedRequest&) const {
  const GrpcCode code = grpc_code_for(status);
  if (code == GrpcCode::ok) return json_reply(200, "{}");
  Reply reply = grpc_error(code, message);
  if (status >= 400) reply.status = status;
  return reply;
}

std::optional<Reply> GrpcApi::soft_error(const ParsedRequest&) const {
  return Reply{.trailers = grpc_status_fields(GrpcCode::unavailable, "It failed after its headers")};
}

bool GrpcApi::put_hint(Reply& error, Duration wait) const {
  set_header(error.headers, grpc_pushback_header,
             std::to_string(std::chrono::ceil<std::chrono::milliseconds>(wait).count()));
  return true;
}

const GrpcApi& grpc_api_of(const UpstreamSpec& upstream) {
  static const GrpcApi without_schema;
  return upstream.grpc ? *upstream.grpc : without_schema;
}

Continuation further_replies(const ApiRequest& opening, const ReplySpec& reply, Lookup outer) {
  if (reply.events) return [](std::string_view) { return std::string(); };
  const Api* api = opening.parsed.api();
  return message_by_message([api, &reply, &mistake = opening.memory.error,
                             head = opening.parsed.request().head,
                             outer = std::move(outer)](std::string_view frame) {
    const Request request{.head = head, .body = std::string(frame), .body_bytes = frame.size()};
    ParsedRequest parsed(request);
    api->decode(parsed);
    const Lookup lookup = [&](std::string_view name) {
      auto value = outer(name);
      return value ? value : parsed.field(name);
    };
    return body_or_broken_message(filled_in(reply.reply, lookup), parsed.meaning().method, &mistake);
  });
}

}  // namespace brownout
