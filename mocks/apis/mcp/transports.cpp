#include "mocks/apis/mcp/transports.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "mocks/apis/mcp/mcp.hpp"
#include "mocks/apis/mcp/rpc_message.hpp"
#include "mocks/http/event_stream.hpp"
#include "mocks/limits.hpp"

namespace brownout {
namespace {

constexpr std::string_view stream_parameter = "brownout_stream";

/// Empty for a notification. Nothing if the reply is broken off.
std::optional<std::string> message_from(const CarriedRequest& request) {
  if (!request.is_whole()) return std::nullopt;
  if (find_header(request.headers, "Content-Type") != "text/event-stream") return request.body;
  std::string_view events = request.body;
  const auto event = take_event(events);
  return event ? std::optional(std::string(event->data)) : std::nullopt;
}

class McpBatch final : public Carrier {
 public:
  McpBatch(const ApiRequest& request, const Setup& setup) : Carrier(setup) {
    Head head = request.parsed.request().head;
    erase_header(head.headers, "Content-Encoding");
    for (const auto& message : request.parsed.envelope()->get_array()) carry(head, as_json(message));
  }

 private:
  /// What strikes one of its messages below JSON-RPC strikes them all.
  void pass_on_replies() override {
    const auto failed = std::ranges::find_if(carried(), [](const CarriedRequest& one) {
      return one.ending && (!message_from(one) || one.status() >= 300);
    });
    if (failed != carried().end()) return fail_as(failed);
    if (!std::ranges::all_of(carried(), &CarriedRequest::is_whole)) return;
    std::vector<std::string> messages;
    Reply reply = json_reply(200, "");
    for (; !carried().empty(); settle(carried().begin(), Ending::replied)) {
      if (carried().front().status() != 202) messages.push_back(message_from(carried().front()).value());
      if (const auto session = find_header(carried().front().headers, mcp_session_header))
        set_header(reply.headers, mcp_session_header, std::string(*session));
    }
    reply.body = fmt::format("[{}]", fmt::join(messages, ","));
    sender()->send({.reply = messages.empty() ? Reply{.status = 202} : std::move(reply)});
  }

  void fail_as(Carried::iterator failed) {
    Delivery delivery{.finish = Finish::reset_stream};
    if (message_from(*failed)) delivery = {.reply = Reply{failed->status(), failed->headers, failed->body}};
    settle(failed, delivery.reply ? Ending::replied : Ending::dropped);
    while (!carried().empty()) settle(carried().begin(), Ending::dropped);
    sender()->send(std::move(delivery));
  }
};

class McpEventStream final : public Carrier {
 public:
  McpEventStream(const ApiRequest& request, const Setup& setup)
      : Carrier(setup), memory_(request.memory), name_(request.id), path_(request.parsed.path()) {
    memory_.event_streams[name_] = [this](const std::string& message) { take(message); };
    setup.sender.begin({.reply = event_stream("")}, std::nullopt);
    setup.sender.feed(format_event("endpoint", fmt::format("{}?{}={}", path_, stream_parameter, name_)));
  }
  McpEventStream(const McpEventStream&) = delete;
  McpEventStream& operator=(const McpEventStream&) = delete;
  ~McpEventStream() override { memory_.event_streams.erase(name_); }

 private:
  void take(const std::string& message) {
    if (sender() && carried().size() == limits::carried_requests) sender()->end(false, {});
    if (sender()) carry({.target = path_, .headers = {{std::string(mcp_pipe_header), "1"}}}, message);
  }

  void pass_on_replies() override {
    for (auto next = carried().begin(); sender() && next != carried().end();) {
      const auto request = next++;
      if (!request->ending) continue;
      const auto message = message_from(*request);
      settle(request, message ? Ending::replied : Ending::dropped);
      if (!message) return sender()->end(false, {});
      if (!message->empty()) sender()->feed(format_event("message", *message));
    }
  }

  ApiMemory& memory_;
  std::string name_;
  std::string path_;
};

}  // namespace

std::unique_ptr<Carrier> mcp_batch(const ApiRequest& request, const Carrier::Setup& setup) {
  return std::make_unique<McpBatch>(request, setup);
}

bool opens_event_stream(const ParsedRequest& parsed) {
  const RpcMessage message(parsed);
  const bool is_of_later_version =
      message.header(mcp_session_header) || message.header("MCP-Protocol-Version") > "2024-11-05";
  return parsed.method() == "GET" && !is_of_later_version &&
         message.header("Accept").value_or("").find("text/event-stream") != std::string_view::npos;
}

std::unique_ptr<Carrier> mcp_event_stream(const ApiRequest& request, const Carrier::Setup& setup) {
  return std::make_unique<McpEventStream>(request, setup);
}

std::optional<std::function<void(const std::string&)>> event_stream_of(const ApiRequest& request) {
  const std::string name = *request.parsed.field(fmt::format("query.{}", stream_parameter));
  if (name.empty()) return std::nullopt;
  const auto found = request.memory.event_streams.find(name);
  return found == request.memory.event_streams.end() ? nullptr : found->second;
}

}  // namespace brownout
