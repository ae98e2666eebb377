#include <map>
#include <mutex>

#include <fmt/format.h>

#include "core/base/placeholders.hpp"
#include "core/base/read_file.hpp"
#include "core/base/strings.hpp"
#include "harness/scenario/sections/proto.hpp"
#include "harness/scenario/sections/sections.hpp"
#include "mocks/grpc/status.hpp"
#include "mocks/limits.hpp"

namespace brownout {
namespace {

constexpr std::size_t most_reply_bytes = 128 << 20;

std::string media_type_of(const std::filesystem::path& file) {
  static const std::map<std::string, std::string> types{
      {".json", "application/json"}, {".html", "text/html"},      {".txt", "text/plain"},
      {".csv", "text/csv"},          {".xml", "application/xml"}, {".sse", "text/event-stream"}};
  const auto found = types.find(lower(file.extension().string()));
  return found == types.end() ? "application/octet-stream" : found->second;
}

/// A file is in memory once, however many scenarios name it.
std::shared_ptr<const std::string> shared_content_of(const std::filesystem::path& path) {
  static std::mutex mutex;
  static std::map<std::filesystem::path, std::weak_ptr<const std::string>> in_use;
  const std::scoped_lock lock(mutex);
  std::error_code ignored;
  auto& known = in_use[std::filesystem::weakly_canonical(path, ignored)];
  auto content = known.lock();
  if (!content) known = content = std::make_shared<const std::string>(read_file(path, most_reply_bytes));
  return content;
}

/// One that is too long to compare with the output is sent as it is, unless it has placeholders to fill.
bool is_sent_as_it_is(const Reply& reply, bool verbatim) {
  const auto is_filled = [](const std::string& name) {
    return name == "id" || name == "call" || name == "unique" || name.find('.') != std::string::npos;
  };
  return reply.file_part.size() > limits::compared_reply_bytes &&
         (verbatim || std::ranges::none_of(placeholders(reply.file_part), is_filled));
}

void read_body_file(Table& table, Reply& reply, bool verbatim) {
  const auto name = table.text("file");
  if (!name) return;
  const auto path = table.find("file")->resolve(*name);
  try {
    reply.file = shared_content_of(path);
    reply.file_part = *reply.file;
    if (!is_sent_as_it_is(reply, verbatim)) reply.copy_file_to_body();
  } catch (const BadInput& error) {
    table.report_error("file", fmt::format("cannot read {}: {}", path.string(), error.what()),
                       "a path is relative to the file that it is written in");
  }
  if (!find_header(reply.headers, "Content-Type"))
    reply.headers.emplace_back("Content-Type", media_type_of(path));
}

/// Text is an event's data. A table is too, as JSON, unless it has only `event` and `data` or `json`, and on
/// a route that resumes, `id` and `retry`.
EventSpec read_event(Table& table, const Node& node, bool resumes) {
  table.check_placeholders(node);
  const Node* name = node.find("event");
  const Node* data = node.find("data") ? node.find("data") : node.find("json");
  const Node* id = resumes ? node.find("id") : nullptr;
  const Node* retry = resumes ? node.find("retry") : nullptr;
  const bool framed =
      data && std::ssize(node.items) == 4 - std::ranges::count(std::array{name, id, retry}, nullptr);
  const Node& content = framed ? *data : node;
  const bool text = content.is(Node::Kind::string) && content.key != "json";
  EventSpec event{framed && name ? escape(name->text, Escaping::header) : "",
                  text ? content.text : content.json(), !text};
  if (framed && id) event.id = escape(table.text_of(*id, "id").value_or(""), Escaping::header);
  if (framed && retry) {
    // On the wire it is milliseconds, and so people write it.
    event.retry =
        is_digits(retry->text)
            ? std::chrono::milliseconds{table.integer_of(*retry, "retry", 0, 1'000'000'000).value_or(0)}
            : table.duration_of(*retry, "retry");
  }
  return event;
}

ToolCall read_tool_call(Table& table, std::string_view name_key) {
  ToolCall call{table.text(name_key).value_or("")};
  if (call.tool.empty()) table.report_error(name_key, "there is no tool to call", R"(add tool = "name")");
  // As text they are sent as they stand, which is how a model's broken arguments are written.
  if (table.has("arguments"))
    call.arguments =
        table.is_table("arguments") ? *table.json("arguments") : table.pattern("arguments").value_or("");
  return call;
}

Turn read_turn(Table& table) {
  table.at_most_one_of({"text", "tool", "tools"});
  table.at_most_one_of({"tools", "arguments"});
  Turn turn{.is_scripted = table.has("text") || table.has("tool") || table.has("tools")};
  turn.text = table.pattern("text").value_or(turn.text);
  if (table.has("tool") || table.has("arguments")) turn.calls.push_back(read_tool_call(table, "tool"));
  for (const Node* entry : table.items("tools")) {
    table.within(*entry, "a call of a tool", [&](Table& call) {
      call.at_most_one_of({"tool", "name"});
      turn.calls.push_back(read_tool_call(call, call.has("name") ? "name" : "tool"));
    });
  }
  if (table.has("tools") && (table.items("tools").empty() || turn.calls.size() > limits::calls_in_turn)) {
    table.report_error("tools", fmt::format("a turn has 1 to {} calls", limits::calls_in_turn),
                       R"(list some, such as { tool = "refund", arguments = { order = "A-17" } })");
  }
  return turn;
}

/// What the table leaves out stays as in `spec`.
ReplySpec read_reply(Table& table, ReplySpec spec, const RouteSpec& route, bool takes_turns) {
  for (const auto* key : {"json", "body", "file"}) table.at_most_one_of({key, "events"});
  for (const auto* key : {"json", "body"}) table.at_most_one_of({key, "file"});
  spec.reply.status = table.count("status", 200, 599).value_or(spec.reply.status);
  spec.latency = table.duration("latency").value_or(spec.latency);
  spec.verbatim = table.flag("verbatim").value_or(spec.verbatim);
  const Placeholders* allowed = table.allowed();
  if (spec.verbatim) table.allow(nullptr);
  Reply own = table.reply(route.pattern.method == "HEAD").value_or(Reply{});
  read_body_file(table, own, spec.verbatim);
  set_headers(spec.reply.headers, own.headers);
  if (const auto code = route.method ? read_grpc_code(table) : std::nullopt) {
    table.at_most_one_of({"code", "status"});
    spec.reply.status = http_status_for(*code);
    set_headers(spec.reply.headers, grpc_status_fields(*code, ""));
  }
  if (table.has("json") || table.has("body") || table.has("file")) {
    spec.reply.body = std::move(own.body);
    spec.reply.file = std::move(own.file);
    spec.reply.file_part = own.file_part;
    if (route.method) spec.reply.copy_file_to_body();
  } else if (table.has("events")) {
    spec.events.emplace();
    for (const Node* event : table.items("events"))
      spec.events->push_back(read_event(table, *event, route.resumes));
  } else if (takes_turns) {
    spec.turn = read_turn(table);
  } else if ((!route.endpoint.empty() || route.batch) && !table.has("replies")) {
    spec.by_api = true;
  } else if (!table.has("replies")) {
    spec.reply.body = route.method ? default_reply_of(*route.method).body : R"({"ok":true,"id":"{{id}}"})";
    if (!find_header(spec.reply.headers, "Content-Type"))
      spec.reply.headers.emplace_back("Content-Type", "application/json");
  }
  table.allow(allowed);
  if (route.method) check_reply_fits(table, spec, *route.method);
  return spec;
}

void read_websocket(Table& table, RouteSpec& route) {
  if (table.flag("websocket").value_or(false)) {
    route.websocket = {table.duration("interval").value_or(WebSocketSpec{}.interval),
                       table.flag("closes").value_or(false)};
    for (const auto* key : {"json", "body", "file", "batch", "resumes"})
      table.at_most_one_of({"websocket", key});
    if (route.pattern.method != "GET" && route.pattern.method != "*")
      table.report_error("websocket", "a WebSocket is opened with GET", R"(write request = "GET /path")");
  }
  for (const auto* key : {"interval", "closes"}) {
    if (table.has(key) && !route.websocket)
      table.report_error(key, fmt::format("`{}` is for a WebSocket", key), "add websocket = true");
  }
}

}  // namespace

void read_replies(Table& table, RouteSpec& route) {
  read_websocket(table, route);
  for (const auto* key : {"json", "body", "file", "events"}) table.at_most_one_of({key, "replies"});
  const bool takes_turns = route.is_model;
  route.ranges = table.flag("ranges").value_or(route.ranges);
  route.resumes = table.flag("resumes").value_or(false);
  route.turns_by_conversation = choice_or(table, "replies_by", {"attempt", "conversation"}, false);
  if (route.turns_by_conversation && !route.is_model) {
    table.report_error("replies_by", "only a model has a conversation",
                       "put it on a ready route of an `api`, such as [route.openai.chat]");
  }
  for (const auto* key : {"json", "body", "file", "events", "replies"}) table.at_most_one_of({"batch", key});
  const ReplySpec shared = read_reply(table, {}, route, takes_turns && !table.has("replies"));
  route.replies.clear();
  for (const Node* entry : table.items("replies")) {
    table.within(*entry, "a reply", [&](Table& reply) {
      route.replies.push_back(read_reply(reply, shared, route, takes_turns));
    });
  }
  if (!route.replies.empty()) return;
  if (table.has("replies") && table.items("replies").empty()) {
    table.report_error("replies", "`replies` is empty",
                       R"(list at least one, such as { json = { state = "done" } })");
  }
  route.replies.push_back(shared);
}

}  // namespace brownout
