#include <map>

#include <fmt/format.h>

#include "mocks/apis/models/completion.hpp"
#include "mocks/http/event_stream.hpp"

namespace brownout {
namespace {

using boost::json::array;
using boost::json::object;
using boost::json::value;

/// The verb shares the last segment of the path with the model.
struct ModelAndVerb {
  explicit ModelAndVerb(const ParsedRequest& parsed) {
    const auto& segments = parsed.segments();
    if (segments.size() < 2 || segments[segments.size() - 2] != "models" || parsed.method() != "POST") return;
    const std::string_view last = segments.back();
    model = last.substr(0, last.rfind(':'));
    verb = last.substr(model.size());
  }

  std::string_view model;
  std::string_view verb;
};

object generated(const Completion& said, array parts, bool is_last) {
  object content{{"role", "model"}};
  if (!parts.empty()) content["parts"] = std::move(parts);
  object candidate{{"content", std::move(content)}, {"index", 0}};
  if (is_last) candidate["finishReason"] = said.stop_reason({"STOP", "STOP", "MAX_TOKENS", "SAFETY"});
  object response{{"candidates", list_of(std::move(candidate))},
                  {"modelVersion", ModelAndVerb(said.request).model},
                  {"responseId", said.id}};
  if (is_last) {
    response["usageMetadata"] = object{{"promptTokenCount", said.input_tokens},
                                       {"candidatesTokenCount", said.output_tokens},
                                       {"totalTokenCount", said.total_tokens()}};
  }
  return response;
}

/// A call comes whole, or not at all.
array whole_parts(const Completion& said) {
  array parts;
  for (const auto& part : said.parts) {
    if (!said.is_finished() && (part.is_call() || part.content.empty())) continue;
    parts.push_back(part.is_call()
                        ? object{{"functionCall", object{{"name", part.tool}, {"args", part.arguments}}}}
                        : object{{"text", part.content}});
  }
  return parts;
}

Reply generate(const Completion& said) {
  if (ModelAndVerb(said.request).verb != ":streamGenerateContent")
    return said.whole(generated(said, whole_parts(said), true));
  array responses;
  const auto pieces = said.calls_tool() ? std::vector<std::string_view>{} : said.parts.front().pieces();
  if (pieces.empty()) responses.push_back(generated(said, whole_parts(said), true));
  for (const auto& piece : pieces)
    responses.push_back(generated(said, list_of(object{{"text", piece}}), &piece == &pieces.back()));
  if (!said.streams) return said.whole(responses);
  std::string events;
  for (const auto& response : responses) events += format_event("", as_json(response));
  return said.stream(std::move(events));
}

/// Calls and results are paired by their number, whatever stands between them in one content.
void add_gemini_content(const value& content, Conversation& conversation) {
  bool has_other_parts = false;
  for (const auto& part : array_in(member(content, "parts"))) {
    const value& call = first_member(part, {"functionCall", "function_call"});
    const value& result = first_member(part, {"functionResponse", "function_response"});
    if (call.is_object()) conversation.add_call("", text_in(member(call, "name")), member(call, "args"));
    if (result.is_object()) conversation.add_result("", text_in(member(result, "name")));
    has_other_parts = has_other_parts || (!call.is_object() && !result.is_object());
  }
  if (has_other_parts) conversation.add_message(member(content, "role") == "model", content);
}

Reply embed(const ParsedRequest& parsed) {
  constexpr std::size_t most_inputs = 100;
  const auto embedding = [](const value& request) {
    const auto numbers = embedding_of(
        member(request, "content"), first_member(request, {"outputDimensionality", "output_dimensionality"}));
    return object{{"values", array(numbers.begin(), numbers.end())}};
  };
  const value body = parsed.json() ? *parsed.json() : value();
  if (ModelAndVerb(parsed).verb == ":embedContent")
    return reply_to_input(parsed, object{{"embedding", embedding(body)}});
  if (array_in(member(body, "requests")).size() > most_inputs)
    return gemini_api().error(400, "A batch has at most 100 requests", parsed);
  array embeddings;
  for (const auto& request : array_in(member(body, "requests"))) embeddings.push_back(embedding(request));
  return reply_to_input(parsed, object{{"embeddings", embeddings}});
}

Reply gemini_error(int status, std::string_view message, array details = {}) {
  static const std::map<int, std::string_view> names{
      {401, "UNAUTHENTICATED"},    {403, "PERMISSION_DENIED"}, {404, "NOT_FOUND"},     {409, "ABORTED"},
      {429, "RESOURCE_EXHAUSTED"}, {499, "CANCELLED"},         {501, "UNIMPLEMENTED"}, {502, "UNAVAILABLE"},
      {503, "UNAVAILABLE"},        {504, "DEADLINE_EXCEEDED"}};
  const std::string_view name = names.contains(status) ? names.at(status)
                                : status >= 500        ? "INTERNAL"
                                                       : "INVALID_ARGUMENT";
  object error{{"code", status}, {"message", message}, {"status", name}};
  if (!details.empty()) error["details"] = std::move(details);
  return json_reply(status, as_json(object{{"error", error}}));
}

class Gemini final : public ModelApi {
 public:
  std::string_view name() const override { return "gemini"; }
  std::string_view host() const override { return "generativelanguage.googleapis.com"; }

  std::vector<RouteSpec> ready_routes() const override {
    return {conversation_route("generate", "POST /v1beta/models/{model}:generateContent"),
            model_route("embed", "POST /v1beta/models/{model}:batchEmbedContents"),
            model_route("count_tokens", "POST /v1beta/models/{model}:countTokens")};
  }

  Variables variables(const std::string& url) const override {
    return {{{"GOOGLE_GEMINI_BASE_URL", url},
             {"GEMINI_API_KEY", std::string(dummy_key)},
             {"GOOGLE_API_KEY", std::string(dummy_key)}},
            {"GOOGLE_GENAI_USE_*", "GEMINI_API_BASE"}};
  }

  const RouteSpec* route_for(const ApiRequest& request) const override {
    const auto verb = ModelAndVerb(request.parsed).verb;
    if (verb == ":generateContent" || verb == ":streamGenerateContent")
      return route_named(request, "generate");
    if (verb == ":batchEmbedContents" || verb == ":embedContent") return route_named(request, "embed");
    return route_named(request, verb == ":countTokens" ? "count_tokens" : "");
  }

  bool may_stream(const ParsedRequest& parsed) const override {
    return ModelAndVerb(parsed).verb == ":streamGenerateContent" && parsed.field("query.alt") == "sse";
  }

  Reply error(int status, std::string_view message, const ParsedRequest&) const override {
    return gemini_error(status, message);
  }

  Reply named_error(NamedError error, const ParsedRequest&) const override {
    if (error == NamedError::overloaded) return gemini_error(503, "The model is overloaded");
    if (error == NamedError::context_length)
      return gemini_error(400, "The input token count exceeds the maximum number of tokens allowed");
    // Only the name of the quota tells a spent day from a busy minute.
    const auto quota =
        fmt::format("GenerateRequestsPer{}PerProjectPerModel", error == NamedError::quota ? "Day" : "Minute");
    const object failure{{"@type", "type.googleapis.com/google.rpc.QuotaFailure"},
                         {"violations", list_of(object{{"quotaId", quota}})}};
    return gemini_error(429, "The quota is exceeded", list_of(failure));
  }

  bool put_hint(Reply& error, Duration wait) const override {
    auto body = parse_json(error.body);
    auto* inner = body ? find_field(*body, "error") : nullptr;
    if (!inner || !inner->is_object()) return false;
    value& details = inner->get_object()["details"];
    if (!details.is_array()) details.emplace_array();
    details.get_array().push_back(
        object{{"@type", "type.googleapis.com/google.rpc.RetryInfo"},
               {"retryDelay", fmt::format("{}s", std::chrono::ceil<std::chrono::seconds>(wait).count())}});
    error.body = as_json(*body);
    return true;
  }

  /// It is bare JSON, and no event.
  std::string error_event(std::string_view, std::size_t) const override {
    return gemini_error(503, "The model is overloaded").body;
  }

 private:
  bool sends_arguments_as_text(const ParsedRequest&) const override { return false; }
  Reply say(const Completion& said) const override { return generate(said); }

  Reply answer_otherwise(const ApiRequest& request) const override {
    if (request.parsed.route()->endpoint == "embed") return embed(request.parsed);
    return token_count(object{{"totalTokens", input_tokens_of(request.parsed)}});
  }

  std::string lacks_result(const std::string& call) const override {
    return "The number of function response parts must equal the number of function call parts. There is "
           "none for " +
           call;
  }
  std::string lacks_call(const std::string& result) const override {
    return "A function response turn must come immediately after a function call turn. There is none for " +
           result;
  }

  Conversation read_conversation(const value& body) const override {
    Conversation conversation{.instructions =
                                  as_text(first_member(body, {"systemInstruction", "system_instruction"}))};
    for (const auto& tool : array_in(member(body, "tools"))) {
      for (const auto& function :
           array_in(first_member(tool, {"functionDeclarations", "function_declarations"}))) {
        conversation.tools.push_back(
            {text_in(member(function, "name")),
             &first_member(function, {"parameters", "parametersJsonSchema", "parameters_json_schema"}),
             text_in(member(function, "description"))});
      }
    }
    for (const auto& content : array_in(member(body, "contents"))) add_gemini_content(content, conversation);
    const value& calling = first_member(first_member(body, {"toolConfig", "tool_config"}),
                                        {"functionCallingConfig", "function_calling_config"});
    if (member(calling, "mode") == "ANY") conversation.choice = Conversation::Choice::some_tool;
    if (member(calling, "mode") == "NONE") conversation.choice = Conversation::Choice::no_tool;
    const array& allowed =
        array_in(first_member(calling, {"allowedFunctionNames", "allowed_function_names"}));
    std::erase_if(conversation.tools, [&](const Conversation::Tool& tool) {
      return !allowed.empty() && std::ranges::count(allowed, tool.name, text_in) == 0;
    });
    const value& config = first_member(body, {"generationConfig", "generation_config"});
    conversation.answer_schema = &first_member(
        config, {"responseSchema", "responseJsonSchema", "response_schema", "response_json_schema"});
    const value& type = first_member(config, {"responseMimeType", "response_mime_type"});
    conversation.wants_json = type == "application/json";
    conversation.wants_bare_word = type == "text/x.enum";
    return conversation;
  }
};

}  // namespace

const Api& gemini_api() {
  static const Gemini api;
  return api;
}

}  // namespace brownout
