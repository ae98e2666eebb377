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

object generated(const Completion& said, std::string_view model, object part, bool is_last) {
  object candidate{{"content", object{{"role", "model"}, {"parts", list_of(std::move(part))}}}, {"index", 0}};
  if (is_last) candidate["finishReason"] = "STOP";
  object response{
      {"candidates", list_of(std::move(candidate))}, {"modelVersion", model}, {"responseId", said.id}};
  if (is_last) {
    response["usageMetadata"] = object{{"promptTokenCount", said.input_tokens},
                                       {"candidatesTokenCount", said.output_tokens},
                                       {"totalTokenCount", said.input_tokens + said.output_tokens}};
  }
  return response;
}

object whole_part(const Completion& said) {
  if (!said.calls_tool()) return {{"text", said.turn.text}};
  const value arguments = parse_json(said.turn.arguments).value_or(value(said.turn.arguments));
  return {{"functionCall", object{{"name", said.turn.tool}, {"args", arguments}}}};
}

Reply generate(const Completion& said, const ParsedRequest& parsed) {
  const ModelAndVerb asked(parsed);
  if (asked.verb != ":streamGenerateContent")
    return said.whole(generated(said, asked.model, whole_part(said), true));
  array responses;
  // A call comes whole.
  const auto pieces = said.calls_tool() ? std::vector<std::string_view>{} : said.pieces();
  if (pieces.empty()) responses.push_back(generated(said, asked.model, whole_part(said), true));
  for (const auto& piece : pieces)
    responses.push_back(generated(said, asked.model, {{"text", piece}}, &piece == &pieces.back()));
  if (!said.streams) return said.whole(responses);
  std::string events;
  for (const auto& response : responses) events += format_event("", as_json(response));
  return said.stream(std::move(events));
}

Reply embed(Completion said, const ParsedRequest& parsed) {
  constexpr std::size_t most_inputs = 100;
  const auto embedding = [](const value& request) {
    const auto numbers = embedding_of(
        member(request, "content"), first_member(request, {"outputDimensionality", "output_dimensionality"}));
    return object{{"values", array(numbers.begin(), numbers.end())}};
  };
  const value body = parsed.json() ? *parsed.json() : value();
  said.output_tokens = 0;
  if (ModelAndVerb(parsed).verb == ":embedContent") return said.whole(object{{"embedding", embedding(body)}});
  if (array_in(member(body, "requests")).size() > most_inputs)
    return gemini_api().error(400, "A batch has at most 100 requests", parsed);
  array embeddings;
  for (const auto& request : array_in(member(body, "requests"))) embeddings.push_back(embedding(request));
  return said.whole(object{{"embeddings", embeddings}});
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
    return {model_route("generate", "POST /v1beta/models/{model}:generateContent", false),
            model_route("embed", "POST /v1beta/models/{model}:batchEmbedContents", false),
            model_route("count_tokens", "POST /v1beta/models/{model}:countTokens", false)};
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

  Reply answer(const ApiRequest& request, const Turn* turn) const override {
    const std::string& endpoint = request.parsed.route()->endpoint;
    const Completion said = completion(request, turn);
    if (endpoint == "count_tokens")
      return json_reply(200, as_json(object{{"totalTokens", said.input_tokens}}));
    return endpoint == "embed" ? embed(said, request.parsed) : generate(said, request.parsed);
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
  Conversation read_conversation(const value& body) const override {
    Conversation conversation;
    for (const auto& tool : array_in(member(body, "tools"))) {
      for (const auto& function :
           array_in(first_member(tool, {"functionDeclarations", "function_declarations"}))) {
        conversation.tools.push_back(
            {text_in(member(function, "name")),
             &first_member(function, {"parameters", "parametersJsonSchema", "parameters_json_schema"})});
      }
    }
    for (const auto& content : array_in(member(body, "contents"))) {
      conversation.add_message(member(content, "role") == "model");
      for (const auto& part : array_in(member(content, "parts")))
        conversation.called.insert(
            text_in(member(first_member(part, {"functionCall", "function_call"}), "name")));
    }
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
