// Amazon Bedrock's Converse, whole and as a stream.
#include <map>

#include "mocks/apis/aws/aws.hpp"
#include "mocks/apis/models/completion.hpp"
#include "mocks/http/aws_events.hpp"
#include "mocks/http/event_stream.hpp"

namespace brownout {
namespace {

using boost::json::array;
using boost::json::object;
using boost::json::value;

object converse_totals(const Completion& said) {
  return {{"usage", object{{"inputTokens", said.input_tokens},
                           {"outputTokens", said.output_tokens},
                           {"totalTokens", said.total_tokens()}}},
          {"metrics", object{{"latencyMs", 1}}}};
}

std::string_view converse_stop_reason(const Completion& said) {
  return said.stop_reason({"end_turn", "tool_use", "max_tokens", "content_filtered"});
}

object converse_reply(const Completion& said) {
  array content;
  for (const auto& part : said.parts) {
    content.push_back(
        part.is_call()
            ? object{{"toolUse",
                      object{{"toolUseId", part.id}, {"name", part.tool}, {"input", part.arguments}}}}
            : object{{"text", part.content}});
  }
  object reply = converse_totals(said);
  reply["output"] = object{{"message", object{{"role", "assistant"}, {"content", std::move(content)}}}};
  reply["stopReason"] = converse_stop_reason(said);
  return reply;
}

std::string converse_events(const Completion& said) {
  std::string events;
  const auto send = [&](std::string_view name, const object& data) {
    events += format_event(name, as_json(data));
  };
  send("messageStart", {{"role", "assistant"}});
  for (const auto& part : said.parts) {
    if (part.is_call()) {
      send("contentBlockStart",
           {{"contentBlockIndex", part.index},
            {"start", object{{"toolUse", object{{"toolUseId", part.id}, {"name", part.tool}}}}}});
    }
    for (const auto piece : part.pieces()) {
      const auto delta =
          part.is_call() ? object{{"toolUse", object{{"input", piece}}}} : object{{"text", piece}};
      send("contentBlockDelta", {{"contentBlockIndex", part.index}, {"delta", delta}});
    }
    send("contentBlockStop", {{"contentBlockIndex", part.index}});
  }
  send("messageStop", {{"stopReason", converse_stop_reason(said)}});
  send("metadata", converse_totals(said));
  return events;
}

void add_converse_message(const value& said, Conversation& conversation) {
  for (const auto& block : array_in(member(said, "content"))) {
    if (const value& call = member(block, "toolUse"); call.is_object()) {
      conversation.add_call(text_in(member(call, "toolUseId")), text_in(member(call, "name")),
                            member(call, "input"));
    } else if (const value& result = member(block, "toolResult"); result.is_object()) {
      conversation.add_result(text_in(member(result, "toolUseId")));
    } else if (member(block, "cachePoint").is_null()) {
      conversation.add_message(member(said, "role") == "assistant", block);
    }
  }
}

Reply bedrock_error(int status, std::string_view message, std::string_view code = "") {
  static const std::map<int, std::string_view> codes{
      {401, "UnrecognizedClientException"}, {403, "AccessDeniedException"},
      {404, "ResourceNotFoundException"},   {408, "ModelTimeoutException"},
      {424, "ModelErrorException"},         {429, "ThrottlingException"},
      {503, "ServiceUnavailableException"}};
  if (code.empty())
    code = codes.contains(status) ? codes.at(status)
           : status >= 500        ? "InternalServerException"
                                  : "ValidationException";
  Reply reply = json_reply(status, as_json(object{{"message", message}}));
  reply.headers.emplace_back("x-amzn-ErrorType", code);
  return reply;
}

class Bedrock final : public ModelApi {
 public:
  std::string_view name() const override { return "bedrock"; }

  std::vector<RouteSpec> ready_routes() const override {
    return {conversation_route("converse", "POST /model/{model}/converse")};
  }

  Variables variables(const std::string& url) const override {
    Variables variables = aws_variables("AWS_ENDPOINT_URL_BEDROCK_RUNTIME", url);
    // LiteLLM's.
    variables.set.emplace_back("AWS_BEDROCK_RUNTIME_ENDPOINT", url);
    return variables;
  }

  const RouteSpec* route_for(const ApiRequest& request) const override {
    const ParsedRequest& parsed = request.parsed;
    const bool converses = parsed.method() == "POST" && parsed.path().starts_with("/model/") &&
                           (parsed.path().ends_with("/converse") || may_stream(parsed));
    return route_named(request, converses ? "converse" : "");
  }

  bool may_stream(const ParsedRequest& parsed) const override {
    return parsed.path().ends_with("/converse-stream");
  }

  void finish(Delivery& delivery, const ApiRequest& request) const override {
    if (delivery.reply) add_header(delivery.reply->headers, "x-amzn-RequestId", request.id);
  }

  void encode(Delivery& delivery, const ApiRequest& request) const override {
    if (may_stream(request.parsed)) reframe_events(delivery, aws_events_type, aws_event);
  }

  Reply error(int status, std::string_view message, const ParsedRequest&) const override {
    return bedrock_error(status, message);
  }

  Reply named_error(NamedError error, const ParsedRequest&) const override {
    if (error == NamedError::rate_limit)
      return bedrock_error(429, "Too many requests, please wait before trying again");
    if (error == NamedError::overloaded)
      return bedrock_error(503, "Bedrock is unable to process your request");
    if (error == NamedError::quota)
      return bedrock_error(400, "A quota of the account is used up", "ServiceQuotaExceededException");
    return bedrock_error(400, "Input is too long for requested model");
  }

  std::string error_event(std::string_view, std::size_t) const override {
    return format_event("serviceUnavailableException", R"({"message":"The stream failed"})");
  }

 private:
  std::string_view call_prefix() const override { return "tooluse_"; }
  bool sends_arguments_as_text(const ParsedRequest& parsed) const override { return may_stream(parsed); }

  Reply say(const Completion& said) const override {
    return said.streams ? said.stream(converse_events(said)) : said.whole(converse_reply(said));
  }

  std::string lacks_result(const std::string& call) const override {
    return "Expected toolResult blocks for the following Ids: " + call;
  }
  std::string lacks_call(const std::string& result) const override {
    return "The number of toolResult blocks exceeds the number of toolUse blocks of previous turn: " + result;
  }

  Conversation read_conversation(const value& body) const override {
    Conversation conversation{.instructions = as_text(member(body, "system"))};
    const value& config = member(body, "toolConfig");
    for (const auto& entry : array_in(member(config, "tools"))) {
      if (const value& tool = member(entry, "toolSpec"); tool.is_object())
        conversation.tools.push_back({text_in(member(tool, "name")),
                                      &member(member(tool, "inputSchema"), "json"),
                                      text_in(member(tool, "description"))});
    }
    for (const auto& said : array_in(member(body, "messages"))) add_converse_message(said, conversation);
    const value& choice = member(config, "toolChoice");
    if (member(choice, "any").is_object()) conversation.choice = Conversation::Choice::some_tool;
    conversation.demanded_tool = text_in(member(member(choice, "tool"), "name"));
    conversation.answer_schema = find_field(body, "outputConfig.textFormat.structure.jsonSchema.schema");
    return conversation;
  }
};

}  // namespace

const Api& bedrock_api() {
  static const Bedrock api;
  return api;
}

}  // namespace brownout
