#include "mocks/routing/replies.hpp"

#include "core/base/strings.hpp"
#include "mocks/apis/api.hpp"
#include "mocks/http/event_stream.hpp"
#include "mocks/websocket/frames.hpp"

namespace brownout {
namespace {

Escaping place_of_body(const Pairs& headers) {
  const auto type = lower(find_header(headers, "Content-Type").value_or(""));
  if (type.find("json") != std::string::npos) return Escaping::json;
  return type.find("urlencoded") != std::string::npos ? Escaping::url : Escaping::text;
}

Reply render_events(const std::vector<EventSpec>& events, const ParsedRequest& parsed, const Lookup& lookup) {
  const auto last_seen =
      parsed.route()->resumes ? find_header(parsed.request().head.headers, "Last-Event-ID") : std::nullopt;
  std::string stream;
  for (const auto& event : events) {
    const std::string id = expand(event.id, lookup, Escaping::header);
    if (!id.empty()) stream += "id: " + id + "\n";
    if (event.retry)
      stream +=
          "retry: " + std::to_string(std::chrono::ceil<std::chrono::milliseconds>(*event.retry).count()) +
          "\n";
    stream +=
        format_event(event.name, expand(event.data, lookup, event.json ? Escaping::json : Escaping::text));
    if (!id.empty() && id == last_seen) stream.clear();
  }
  return event_stream(std::move(stream));
}

/// With all its frames as its body, for a Feed to send one by one.
Reply render_messages(const ReplySpec& spec, const Head& request, const Lookup& lookup) {
  constexpr int upgrade_required = 426;
  if (!asks_for_websocket(request)) return error_reply(upgrade_required, "This route is a WebSocket");
  Reply reply = websocket_handshake(request);
  for (const EventSpec& event : spec.events.value_or(std::vector<EventSpec>{}))
    reply.body += websocket_frame(Opcode::text,
                                  expand(event.data, lookup, event.json ? Escaping::json : Escaping::text));
  return reply;
}

}  // namespace

Reply filled_in(const Reply& pattern, const Lookup& lookup) {
  Reply reply{.status = pattern.status, .file = pattern.file, .file_part = pattern.file_part};
  for (const auto& [name, value] : pattern.headers)
    reply.headers.emplace_back(name, expand(value, lookup, Escaping::header));
  const bool plain = pattern.body.find("{{") == std::string::npos;
  reply.body = plain ? pattern.body : expand(pattern.body, lookup, place_of_body(pattern.headers));
  return reply;
}

Turn filled_in(Turn pattern, const Lookup& lookup) {
  pattern.text = expand(pattern.text, lookup);
  for (ToolCall& call : pattern.calls) call.arguments = expand(call.arguments, lookup, Escaping::json);
  return pattern;
}

Reply render_reply(const ReplySpec& spec, const Api* api, const ApiRequest& request, const Lookup& values) {
  static const Lookup nothing = [](std::string_view) { return std::nullopt; };
  const Lookup& lookup = spec.verbatim ? nothing : values;
  Reply own = filled_in(spec.reply, lookup);
  const bool is_websocket = request.parsed.route()->websocket && own.status == 200;
  if (!spec.events && !spec.turn && !spec.by_api && !is_websocket) return own;
  Reply reply;
  if (is_websocket) {
    reply = render_messages(spec, request.parsed.request().head, lookup);
    erase_header(own.headers, "Content-Type");
  } else if (spec.events) {
    reply = render_events(*spec.events, request.parsed, lookup);
  } else {
    reply = api->answer(request);
  }
  if (reply.status == 200) reply.status = own.status;
  set_headers(reply.headers, own.headers);
  return reply;
}

}  // namespace brownout
