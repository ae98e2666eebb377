#include "mocks/apis/mcp/mcp.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "core/base/json_path.hpp"
#include "mocks/apis/api.hpp"
#include "mocks/apis/mcp/json_schema.hpp"
#include "mocks/apis/mcp/rpc_message.hpp"
#include "mocks/apis/mcp/transports.hpp"
#include "mocks/http/event_stream.hpp"
#include "mocks/limits.hpp"
#include "mocks/routing/parsed_request.hpp"

// The Model Context Protocol over Streamable HTTP: the versions that begin with `initialize`, and the one
// without sessions.
namespace brownout {
namespace {

using boost::json::array;
using boost::json::object;
using boost::json::value;

Reply greeting(const RpcMessage& message, const std::string& id) {
  const object capabilities{{"tools", object{}}};
  const object server{{"name", "brownout"}, {"version", "1"}};
  if (message.method() == "server/discover") {
    return message.listing({{"supportedVersions", supported_versions()},
                            {"capabilities", capabilities},
                            {"_meta", object{{"io.modelcontextprotocol/serverInfo", server}}}});
  }
  const auto asked = text_in(message.parameter("protocolVersion"));
  const auto version =
      std::ranges::count(versions_with_sessions, asked) > 0 ? asked : versions_with_sessions.front();
  Reply reply =
      message.result({{"protocolVersion", version}, {"capabilities", capabilities}, {"serverInfo", server}});
  if (!message.came_by_pipe()) reply.headers.emplace_back(mcp_session_header, session_id(id, version));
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

/// The errors by which a client finds out what the server speaks.
std::optional<Reply> version_error(const RpcMessage& message) {
  const auto stated = message.header("MCP-Protocol-Version");
  const auto contradicts = [&](std::string_view name, std::string_view in_body) {
    // A name that is not plain ASCII comes encoded.
    return message.header(name).value_or(in_body) != in_body && !message.header(name)->starts_with("=?");
  };
  if (message.is_sessionless() &&
      (contradicts("MCP-Protocol-Version", message.own_version()) ||
       contradicts("Mcp-Method", message.method()) ||
       (message.calls_tool() && contradicts("Mcp-Name", text_in(message.parameter("name"))))))
    return message.error(400, RpcCode::header_mismatch, "A header contradicts the body");
  const auto version =
      message.is_sessionless() ? message.own_version() : stated.value_or(sessionless_version);
  if (message.method() == "initialize" || std::ranges::count(supported_versions(), version, text_in) > 0)
    return std::nullopt;
  return message.error(400, RpcCode::unsupported_version, "Unsupported protocol version",
                       object{{"supported", supported_versions()}, {"requested", version}});
}

std::optional<Api::Refusal> session_error(const RpcMessage& message, const ApiRequest& request) {
  const auto refusal = [&](int status, std::string_view text, std::string mistake) {
    return Api::Refusal{message.error(status, RpcCode::invalid_request, text), std::move(mistake), false};
  };
  if (request.memory.lost_sessions.contains(message.session())) return refusal(404, "Session not found", "");
  const bool greets = message.method() == "initialize" || message.method() == "server/discover";
  if (!request.is_mock || greets || message.is_sessionless() || message.came_by_pipe()) return std::nullopt;
  if (message.session().empty())
    return refusal(400, "Bad Request: Missing session ID",
                   "it lacks the Mcp-Session-Id that the reply to `initialize` gives");
  if (message.agreed_version().empty())
    return refusal(404, "Session not found", "no `initialize` has begun its session");
  return std::nullopt;
}

std::optional<Api::Refusal> arguments_error(const RpcMessage& message, const ApiRequest& request) {
  const RouteSpec* route = request.parsed.route();
  const bool is_checked =
      request.is_mock && message.calls_tool() && route && route->tool && route->tool->validator;
  std::string problem = is_checked ? route->tool->validator->problem_with(*request.parsed.json()) : "";
  if (problem.empty()) return std::nullopt;
  // Later versions tell the model, so that it can mend them.
  const bool is_protocol_error = !message.agreed_version().empty() && message.agreed_version() < "2025-11-25";
  return Api::Refusal{is_protocol_error ? message.error(200, RpcCode::invalid_params, problem)
                                        : message.tool_result({.status = 400, .body = problem}),
                      std::move(problem)};
}

/// Notifications, pings, and methods that it does not have.
Api::ControlMessage answer_aside(const RpcMessage& message, const ApiRequest& request) {
  const bool wants_reply = !message.method().empty() && !message["id"].is_null();
  if (auto refusal =
          wants_reply || !message.session().empty() ? session_error(message, request) : std::nullopt)
    return {std::move(refusal->reply)};
  if (message.method() == "notifications/cancelled") {
    const auto entry =
        request.memory.open_requests.extract(message.name_of(message.parameter("requestId"), request.call));
    return {{.status = 202}, entry ? entry.mapped() : 0};
  }
  if (!wants_reply) return {{.status = 202}};
  if (message.method() == "ping" || message.method() == "logging/setLevel") return {message.result({})};
  // Within a session, a 404 would say that this is lost.
  return {message.error(message.is_sessionless() ? 404 : 200, RpcCode::no_such_method, "Method not found")};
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

  std::unique_ptr<Carrier> unpack(const ApiRequest& request, const Carrier::Setup& setup) const override {
    const RpcMessage message(request.parsed);
    if (opens_event_stream(request.parsed)) return mcp_event_stream(request, setup);
    if (!message.is_batch() || request.parsed.method() != "POST" || event_stream_of(request)) return nullptr;
    const array& messages = request.parsed.envelope()->get_array();
    // Later versions have none.
    const bool is_taken = message.agreed_version() <= "2025-03-26" && !messages.empty() &&
                          messages.size() <= limits::carried_requests &&
                          std::ranges::all_of(messages, &value::is_object);
    return is_taken ? mcp_batch(request, setup) : nullptr;
  }

  std::optional<ControlMessage> control_message(const ApiRequest& request) const override {
    const RpcMessage message(request.parsed);
    const std::string& verb = request.parsed.method();
    if (verb == "DELETE") {
      if (!message.agreed_version().empty()) request.memory.lost_sessions.emplace(message.session());
      return ControlMessage{};
    }
    // It sends nothing unasked, so it has no stream to offer, and nothing to say of OAuth.
    if (verb != "POST")
      return ControlMessage{{.status = request.parsed.path().starts_with("/.well-known/") ? 404 : 405,
                             .headers = {{"Allow", "POST, DELETE"}}}};
    if (const auto stream = event_stream_of(request)) {
      if (*stream) (*stream)(std::string(request.parsed.body()));
      return ControlMessage{{.status = *stream ? 202 : 404}};
    }
    if (message.is_batch())
      return ControlMessage{message.error(400, RpcCode::invalid_request, "This batch is not taken")};
    if (message["jsonrpc"] != "2.0") return std::nullopt;
    if (auto error = version_error(message)) return ControlMessage{std::move(*error)};
    return message.calls_tool() || route_for(request) ? std::nullopt
                                                      : std::optional(answer_aside(message, request));
  }

  const RouteSpec* route_for(const ApiRequest& request) const override {
    const RpcMessage message(request.parsed);
    // With no route, these come to `control_message`.
    if (request.is_mock && (event_stream_of(request) || version_error(message))) return nullptr;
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

  std::optional<Refusal> admit(const ApiRequest& request, int exchange) const override {
    const RpcMessage message(request.parsed);
    // A route of the user's own may take other requests at the same upstream.
    if (message.method().empty()) return std::nullopt;
    if (auto refusal = session_error(message, request)) return refusal;
    request.memory.open_requests[message.name_of(message["id"], request.call)] = exchange;
    return arguments_error(message, request);
  }

  bool may_stream(const ParsedRequest& parsed) const override { return RpcMessage(parsed).calls_tool(); }

  Reply answer(const ApiRequest& request) const override {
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
    if (!message.came_by_pipe() || !delivery.reply || delivery.reply->status < 300) return;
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
