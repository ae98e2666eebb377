#include "mocks/apis/mcp/mcp.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "core/base/json_path.hpp"
#include "mocks/apis/api.hpp"
#include "mocks/http/event_stream.hpp"
#include "mocks/routing/parsed_request.hpp"

// The Model Context Protocol over Streamable HTTP: the versions that begin with `initialize`, and the one
// without sessions.
namespace brownout {
namespace {

using boost::json::array;
using boost::json::object;
using boost::json::value;

constexpr std::string_view sessionless_version = "2026-07-28";
constexpr std::array<std::string_view, 4> versions_with_sessions{"2025-11-25", "2025-06-18", "2025-03-26",
                                                                 "2024-11-05"};

/// The codes of JSON-RPC.
enum class RpcCode {
  parse_error = -32700,
  no_such_method = -32601,
  invalid_params = -32602,
  internal = -32603
};

class RpcMessage {
 public:
  explicit RpcMessage(const ParsedRequest& parsed) : parsed_(parsed) {}

  const value& operator[](std::string_view key) const {
    static const value none;
    return member(parsed_.envelope() ? *parsed_.envelope() : none, key);
  }
  std::string_view method() const { return text_in((*this)["method"]); }
  const value& parameter(std::string_view key) const { return member((*this)["params"], key); }
  bool calls_tool() const { return method() == "tools/call"; }
  bool is_sessionless() const {
    return member(parameter("_meta"), "io.modelcontextprotocol/protocolVersion").is_string();
  }
  bool came_by_stdio() const {
    return find_header(parsed_.request().head.headers, mcp_stdio_header).has_value();
  }
  std::string_view session() const {
    return find_header(parsed_.request().head.headers, mcp_session_header).value_or("");
  }
  /// Under which its client knows the request with that id.
  std::string name_of(const value& id, int call) const {
    return fmt::format("{} {} {}", call, session(), as_json(id));
  }

  Reply result(object content) const {
    if (is_sessionless()) content["resultType"] = "complete";
    return json_reply(
        200, as_json(object{{"jsonrpc", "2.0"}, {"id", (*this)["id"]}, {"result", std::move(content)}}));
  }

  /// One that may be cached says for how long.
  Reply listing(object content) const {
    if (is_sessionless()) content.insert({{"ttlMs", 0}, {"cacheScope", "private"}});
    return result(std::move(content));
  }

  Reply tool_result(const Reply& own) const {
    object content{{"content", array{}}, {"isError", own.status >= 400}};
    content["content"].get_array().push_back(object{{"type", "text"}, {"text", own.body}});
    if (auto document = own.status < 400 ? parse_json(own.body) : std::nullopt;
        document && document->is_object())
      content["structuredContent"] = std::move(*document);
    return result(std::move(content));
  }

  Reply error(int status, RpcCode code, std::string_view message) const {
    const object error{{"code", static_cast<int>(code)}, {"message", message}};
    return json_reply(status, as_json(object{{"jsonrpc", "2.0"}, {"id", (*this)["id"]}, {"error", error}}));
  }

 private:
  const ParsedRequest& parsed_;
};

Reply greeting(const RpcMessage& message, const std::string& id) {
  const object capabilities{{"tools", object{}}};
  const object server{{"name", "brownout"}, {"version", "1"}};
  if (message.method() == "server/discover") {
    array versions(versions_with_sessions.begin(), versions_with_sessions.end());
    versions.insert(versions.begin(), value(sessionless_version));
    return message.listing({{"supportedVersions", versions},
                            {"capabilities", capabilities},
                            {"_meta", object{{"io.modelcontextprotocol/serverInfo", server}}}});
  }
  const auto asked = text_in(message.parameter("protocolVersion"));
  const auto version =
      std::ranges::count(versions_with_sessions, asked) > 0 ? asked : versions_with_sessions.front();
  Reply reply =
      message.result({{"protocolVersion", version}, {"capabilities", capabilities}, {"serverInfo", server}});
  if (!message.came_by_stdio()) reply.headers.emplace_back(mcp_session_header, id);
  return reply;
}

array tools_of(std::span<const RouteSpec* const> routes) {
  array tools;
  std::set<std::string_view> listed;
  for (const RouteSpec* route : routes) {
    if (!route->tool || !listed.insert(route->tool->name).second) continue;
    const ToolSpec& tool = *route->tool;
    const bool only_reads = !route->effect && !route->undoes;
    tools.push_back(
        object{{"name", tool.name.empty() ? "hello" : tool.name},
               {"description", tool.description},
               {"inputSchema", parse_json(tool.input_schema).value()},
               {"annotations",
                object{{"readOnlyHint", only_reads},
                       {"idempotentHint", !route->effect || route->idempotency == Idempotency::ref}}}});
  }
  return tools;
}

class Mcp final : public Api {
 public:
  std::string_view name() const override { return "mcp"; }
  bool has_tools() const override { return true; }

  std::vector<RouteSpec> ready_routes() const override {
    return {ready_route("initialize", "POST /"), ready_route("list_tools", "POST /")};
  }

  void decode(ParsedRequest& parsed) const override {
    const RpcMessage message(parsed);
    if (message.method().empty() || message["id"].is_null()) return;
    std::string name(message.method());
    if (message.calls_tool()) name.append(" ").append(text_in(message.parameter("name")));
    parsed.set_meaning({.name = std::move(name),
                        .arguments = std::make_shared<value>(object_in(message.parameter("arguments"))),
                        .protocol = Protocol::json_rpc});
  }

  std::optional<ControlMessage> control_message(const ApiRequest& request) const override {
    const RpcMessage message(request.parsed);
    const std::string& verb = request.parsed.method();
    if (verb == "DELETE") return ControlMessage{};
    // It sends nothing unasked, so it has no stream to offer, and nothing to say of OAuth.
    if (verb != "POST")
      return ControlMessage{{.status = request.parsed.path().starts_with("/.well-known/") ? 404 : 405,
                             .headers = {{"Allow", "POST, DELETE"}}}};
    if (message["jsonrpc"] != "2.0") return std::nullopt;
    if (message.method() == "notifications/cancelled") {
      const auto entry =
          request.memory.open_requests.extract(message.name_of(message.parameter("requestId"), request.call));
      return ControlMessage{{.status = 202}, entry ? entry.mapped() : 0};
    }
    if (message.method().empty() || message["id"].is_null()) return ControlMessage{{.status = 202}};
    if (auto refusal = message.calls_tool() || route_for(request) ? std::nullopt : admit(request, 0))
      return ControlMessage{std::move(*refusal)};
    if (message.method() == "ping" || message.method() == "logging/setLevel")
      return ControlMessage{message.result({})};
    if (message.calls_tool() || route_for(request)) return std::nullopt;
    return ControlMessage{message.error(200, RpcCode::no_such_method, "Method not found")};
  }

  const RouteSpec* route_for(const ApiRequest& request) const override {
    const RpcMessage message(request.parsed);
    if (message.method() == "initialize" || message.method() == "server/discover")
      return route_named(request, "initialize");
    if (!message.calls_tool())
      return route_named(request, message.method() == "tools/list" ? "list_tools" : "");
    const RouteSpec* best = nullptr;
    for (const RouteSpec* route : request.routes) {
      const bool is_named = route->tool && (route->tool->name.empty() ||
                                            route->tool->name == text_in(message.parameter("name")));
      if (is_named && request.parsed.satisfies(route->match) &&
          (!best || route->match.conditions > best->match.conditions))
        best = route;
    }
    return best;
  }

  std::optional<Reply> admit(const ApiRequest& request, int exchange) const override {
    const RpcMessage message(request.parsed);
    if (request.memory.lost_sessions.contains(message.session()))
      return error(404, "Session not found", request.parsed);
    if (exchange != 0) request.memory.open_requests[message.name_of(message["id"], request.call)] = exchange;
    return std::nullopt;
  }

  bool may_stream(const ParsedRequest& parsed) const override { return RpcMessage(parsed).calls_tool(); }

  Reply answer(const ApiRequest& request, const Turn*) const override {
    const RpcMessage message(request.parsed);
    return message.method() == "tools/list" ? message.listing({{"tools", tools_of(request.routes)}})
                                            : greeting(message, request.id);
  }

  void wrap(Reply& reply, const ApiRequest& request, bool as_stream) const override {
    const RpcMessage message(request.parsed);
    const RouteSpec* route = request.parsed.route();
    if (!message.calls_tool() || (route && !route->tool)) return;
    reply = route ? message.tool_result(reply)
                  : message.error(200, RpcCode::invalid_params,
                                  fmt::format("Unknown tool: {}", text_in(message.parameter("name"))));
    if (as_stream) reply = event_stream(format_event("message", reply.body));
  }

  /// A line on a pipe has no status and no headers, so it can say neither when to come back nor that it is in
  /// vain.
  void finish(Delivery& delivery, const ApiRequest& request) const override {
    const RpcMessage message(request.parsed);
    if (!message.came_by_stdio() || !delivery.reply || delivery.reply->status < 300) return;
    delivery.reply = message.error(200, RpcCode::internal, reason_phrase(delivery.reply->status));
    delivery.permanent = delivery.tolerable = false;
  }

  Reply error(int status, std::string_view text, const ParsedRequest& parsed) const override {
    const RpcMessage message(parsed);
    return message.error(status, message["jsonrpc"].is_null() ? RpcCode::parse_error : RpcCode::internal,
                         text);
  }
};

}  // namespace

const Api& mcp_api() {
  static const Mcp api;
  return api;
}

}  // namespace brownout
