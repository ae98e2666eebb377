#include "core/base/json_path.hpp"
#include "mocks/apis/models/completion.hpp"
#include "mocks/http/event_stream.hpp"

namespace brownout {
namespace {

using boost::json::array;
using boost::json::object;
using boost::json::value;

object content_block(const Completion::Part& part, bool whole) {
  if (!part.is_call()) return {{"type", "text"}, {"text", whole ? part.content : ""}};
  return {{"type", "tool_use"},
          {"id", part.id},
          {"name", part.tool},
          {"input", whole ? part.arguments : object{}}};
}

value anthropic_stop_reason(const Completion& said) {
  return value(said.stop_reason({"end_turn", "tool_use", "max_tokens", "refusal"}));
}

object message(const Completion& said, bool whole) {
  array content;
  for (const auto& part : said.parts) {
    if (whole) content.push_back(content_block(part, true));
  }
  return {{"id", "msg_" + said.id},
          {"type", "message"},
          {"role", "assistant"},
          {"model", said.model},
          {"content", std::move(content)},
          {"stop_reason", whole ? anthropic_stop_reason(said) : value()},
          {"stop_sequence", nullptr},
          {"usage",
           object{{"input_tokens", said.input_tokens}, {"output_tokens", whole ? said.output_tokens : 1}}}};
}

std::string message_events(const Completion& said) {
  std::string events = typed_event({{"type", "message_start"}, {"message", message(said, false)}});
  for (const auto& part : said.parts) {
    events += typed_event({{"type", "content_block_start"},
                           {"index", part.index},
                           {"content_block", content_block(part, false)}});
    events += typed_event({{"type", "ping"}});
    for (const auto piece : part.pieces()) {
      const auto delta = part.is_call() ? object{{"type", "input_json_delta"}, {"partial_json", piece}}
                                        : object{{"type", "text_delta"}, {"text", piece}};
      events += typed_event({{"type", "content_block_delta"}, {"index", part.index}, {"delta", delta}});
    }
    events += typed_event({{"type", "content_block_stop"}, {"index", part.index}});
  }
  events += typed_event(
      {{"type", "message_delta"},
       {"delta", object{{"stop_reason", anthropic_stop_reason(said)}, {"stop_sequence", nullptr}}},
       {"usage", object{{"output_tokens", said.output_tokens}}}});
  return events + typed_event({{"type", "message_stop"}});
}

void add_anthropic_message(const value& said, Conversation& conversation) {
  const value& content = member(said, "content");
  if (array_in(content).empty()) conversation.add_message(member(said, "role") == "assistant", content);
  for (const auto& block : array_in(content)) {
    if (member(block, "type") == "tool_use") {
      conversation.add_call(text_in(member(block, "id")), text_in(member(block, "name")),
                            member(block, "input"));
    } else if (member(block, "type") == "tool_result") {
      conversation.add_result(text_in(member(block, "tool_use_id")));
    } else {
      conversation.add_message(member(said, "role") == "assistant", member(block, "text"));
    }
  }
}

std::string_view error_type(int status) {
  switch (status) {
    case 401:
      return "authentication_error";
    case 402:
      return "billing_error";
    case 403:
      return "permission_error";
    case 404:
      return "not_found_error";
    case 413:
      return "request_too_large";
    case 429:
      return "rate_limit_error";
    case 504:
      return "timeout_error";
    case 529:
      return "overloaded_error";
    default:
      return status >= 500 ? "api_error" : "invalid_request_error";
  }
}

Reply anthropic_error(int status, std::string_view text, const object& details = {}) {
  object error{{"type", error_type(status)}, {"message", text}};
  if (!details.empty()) error["details"] = details;
  return json_reply(status, as_json(object{{"type", "error"}, {"error", error}, {"request_id", "req_mock"}}));
}

Reply anthropic_models(const ParsedRequest& parsed) {
  const bool lists = parsed.segments().back() == "models";
  const std::string id = lists ? "mock" : parsed.segments().back();
  const object model{
      {"type", "model"}, {"id", id}, {"display_name", id}, {"created_at", "2024-01-02T03:04:05Z"}};
  return json_reply(
      200,
      as_json(lists ? object{{"data", list_of(model)}, {"has_more", false}, {"first_id", id}, {"last_id", id}}
                    : model));
}

class Anthropic final : public ModelApi {
 public:
  std::string_view name() const override { return "anthropic"; }
  std::string_view host() const override { return "api.anthropic.com"; }

  std::vector<RouteSpec> ready_routes() const override {
    return {conversation_route("messages", "POST /v1/messages", true),
            model_route("count_tokens", "POST /v1/messages/count_tokens"),
            ready_route("models", "GET /v1/models")};
  }

  Variables variables(const std::string& url) const override {
    // The second and the third are LangChain's and LiteLLM's.
    return {{{"ANTHROPIC_BASE_URL", url},
             {"ANTHROPIC_API_URL", url},
             {"ANTHROPIC_API_BASE", url},
             {"ANTHROPIC_API_KEY", std::string(dummy_key)}},
            {"ANTHROPIC_AUTH_TOKEN"}};
  }

  const RouteSpec* route_for(const ApiRequest& request) const override {
    // Vercel's SDK takes the base URL to hold the version.
    std::string_view path = request.parsed.path();
    if (path.starts_with("/v1/")) path.remove_prefix(3);
    if (request.parsed.method() == "GET")
      return route_named(request, path == "/models" || path.starts_with("/models/") ? "models" : "");
    if (request.parsed.method() != "POST") return nullptr;
    return route_named(request, path == "/messages"                ? "messages"
                                : path == "/messages/count_tokens" ? "count_tokens"
                                                                   : "");
  }

  void finish(Delivery& delivery, const ApiRequest& request) const override {
    if (delivery.reply) add_header(delivery.reply->headers, "request-id", "req_" + request.id);
  }

  Reply error(int status, std::string_view text, const ParsedRequest&) const override {
    return anthropic_error(status, text);
  }

  Reply named_error(NamedError error, const ParsedRequest&) const override {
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

  std::string error_event(std::string_view, std::size_t) const override {
    return format_event("error", anthropic_error(529, "Overloaded").body);
  }

 private:
  std::string_view call_prefix() const override { return "toolu_"; }
  bool sends_arguments_as_text(const ParsedRequest& parsed) const override { return may_stream(parsed); }

  Reply say(const Completion& said) const override {
    return said.streams ? said.stream(message_events(said)) : said.whole(message(said, true));
  }

  Reply answer_otherwise(const ApiRequest& request) const override {
    if (request.parsed.route()->endpoint == "models") return anthropic_models(request.parsed);
    return token_count(object{{"input_tokens", input_tokens_of(request.parsed)}});
  }

  std::string lacks_result(const std::string& call) const override {
    return "`tool_use` ids were found without `tool_result` blocks immediately after: " + call;
  }
  std::string lacks_call(const std::string& result) const override {
    return "unexpected `tool_use_id` found in `tool_result` blocks: " + result;
  }

  Conversation read_conversation(const value& body) const override {
    Conversation conversation{.instructions = as_text(member(body, "system"))};
    for (const auto& tool : array_in(member(body, "tools"))) {
      // The others are run by the provider.
      if (member(tool, "input_schema").is_object())
        conversation.tools.push_back({text_in(member(tool, "name")), &member(tool, "input_schema"),
                                      text_in(member(tool, "description"))});
    }
    for (const auto& said : array_in(member(body, "messages"))) add_anthropic_message(said, conversation);
    const value& choice = member(body, "tool_choice");
    if (member(choice, "type") == "any") conversation.choice = Conversation::Choice::some_tool;
    if (member(choice, "type") == "none") conversation.choice = Conversation::Choice::no_tool;
    conversation.demanded_tool = text_in(member(choice, "name"));
    const value& format = member(member(body, "output_config"), "format");
    conversation.answer_schema = &member(format.is_null() ? member(body, "output_format") : format, "schema");
    return conversation;
  }
};

}  // namespace

const Api& anthropic_api() {
  static const Anthropic api;
  return api;
}

}  // namespace brownout
