#include <boost/json/serialize.hpp>

#include "core/base/json_path.hpp"
#include "mocks/apis/api.hpp"
#include "mocks/apis/completion.hpp"
#include "mocks/http/event_stream.hpp"

namespace brownout {
namespace {

using boost::json::array;
using boost::json::object;
using boost::json::serialize;
using boost::json::value;

object content_block(const Completion& said, bool whole) {
  if (!said.calls_tool()) return {{"type", "text"}, {"text", whole ? said.turn.text : ""}};
  // A whole message has no place for arguments that are not JSON, so they come as a string.
  const value input = whole ? parse_json(said.turn.arguments).value_or(value(said.turn.arguments)) : object{};
  return {{"type", "tool_use"}, {"id", "toolu_" + said.id}, {"name", said.turn.tool}, {"input", input}};
}

const char* stop_reason(const Completion& said) { return said.calls_tool() ? "tool_use" : "end_turn"; }

object message(const Completion& said, bool whole) {
  array content;
  if (whole) content.push_back(content_block(said, true));
  return {{"id", "msg_" + said.id},
          {"type", "message"},
          {"role", "assistant"},
          {"model", said.model},
          {"content", std::move(content)},
          {"stop_reason", whole ? value(stop_reason(said)) : value()},
          {"stop_sequence", nullptr},
          {"usage",
           object{{"input_tokens", said.input_tokens}, {"output_tokens", whole ? said.output_tokens : 1}}}};
}

std::string message_events(const Completion& said) {
  std::string events = typed_event({{"type", "message_start"}, {"message", message(said, false)}});
  events += typed_event(
      {{"type", "content_block_start"}, {"index", 0}, {"content_block", content_block(said, false)}});
  events += typed_event({{"type", "ping"}});
  for (const auto piece : said.pieces()) {
    const auto delta = said.calls_tool() ? object{{"type", "input_json_delta"}, {"partial_json", piece}}
                                         : object{{"type", "text_delta"}, {"text", piece}};
    events += typed_event({{"type", "content_block_delta"}, {"index", 0}, {"delta", delta}});
  }
  events += typed_event({{"type", "content_block_stop"}, {"index", 0}});
  events += typed_event({{"type", "message_delta"},
                         {"delta", object{{"stop_reason", stop_reason(said)}, {"stop_sequence", nullptr}}},
                         {"usage", object{{"output_tokens", said.output_tokens}}}});
  return events + typed_event({{"type", "message_stop"}});
}

std::string_view error_type(int status) {
  switch (status) {
    case 401:
      return "authentication_error";
    case 403:
      return "permission_error";
    case 404:
      return "not_found_error";
    case 413:
      return "request_too_large";
    case 429:
      return "rate_limit_error";
    case 529:
      return "overloaded_error";
    default:
      return status >= 500 ? "api_error" : "invalid_request_error";
  }
}

Reply anthropic_error(int status, std::string_view text, const object& details = {}) {
  object error{{"type", error_type(status)}, {"message", text}};
  if (!details.empty()) error["details"] = details;
  return json_reply(status,
                    serialize(object{{"type", "error"}, {"error", error}, {"request_id", "req_mock"}}));
}

class Anthropic final : public Api {
 public:
  std::string_view name() const override { return "anthropic"; }
  std::string_view host() const override { return "api.anthropic.com"; }

  std::vector<Endpoint> endpoints() const override { return {{"messages", "POST /v1/messages"}}; }
  Variables variables() const override {
    return {"ANTHROPIC_BASE_URL", "", "ANTHROPIC_API_KEY", {"ANTHROPIC_AUTH_TOKEN"}};
  }

  Reply answer(std::string_view, const Turn& turn, const ParsedRequest& parsed,
               const std::string& id) const override {
    const Completion said(turn, parsed, id);
    return said.streams ? said.stream(message_events(said)) : said.whole(message(said, true));
  }

  Reply error(int status, std::string_view text) const override { return anthropic_error(status, text); }

  Reply named_error(NamedError error) const override {
    switch (error) {
      case NamedError::rate_limit:
        return anthropic_error(429, "Rate limit reached");
      case NamedError::overloaded:
        return anthropic_error(529, "Overloaded");
      case NamedError::quota:
        return anthropic_error(429, "The spend limit is reached",
                               {{"error_code", "enforced_spend_limit_reached"}});
      case NamedError::context_length:
        break;
    }
    return anthropic_error(400, "prompt is too long");
  }

  std::string error_event(std::string_view) const override {
    return format_event("error", named_error(NamedError::overloaded).body);
  }
};

}  // namespace

const Api& anthropic_api() {
  static const Anthropic api;
  return api;
}

}  // namespace brownout
