#include "mocks/apis/models/openai.hpp"

#include <algorithm>
#include <map>

#include "mocks/http/base64.hpp"
#include "mocks/http/event_stream.hpp"
#include "mocks/websocket/frames.hpp"

namespace brownout {
namespace {

using boost::json::array;
using boost::json::object;
using boost::json::value;

value encoded_embedding(const std::vector<float>& numbers, bool base64) {
  if (!base64) return array(numbers.begin(), numbers.end());
  return value(to_base64({reinterpret_cast<const char*>(numbers.data()), numbers.size() * sizeof(float)}));
}

Reply openai_error(int status, std::string_view message, std::string_view type, const value& code) {
  const object error{{"message", message}, {"type", type}, {"param", nullptr}, {"code", code}};
  return json_reply(status, as_json(object{{"error", error}}));
}

Reply embeddings(const ParsedRequest& parsed) {
  constexpr std::size_t most_inputs = 2048;
  const auto* input = parsed.json() ? find_field(*parsed.json(), "input") : nullptr;
  const value dimensions = parsed.json() ? member(*parsed.json(), "dimensions") : value();
  // A list of numbers is one input, already made into tokens.
  const bool several = input && input->is_array() && !input->get_array().empty() && !input->at(0).is_number();
  const bool base64 = parsed.field("json.encoding_format") == "base64";
  array data;
  for (const auto& each : several ? input->get_array() : list_of(input ? *input : value())) {
    if (data.size() == most_inputs)
      return openai_error(400, "Too many inputs", "invalid_request_error", nullptr);
    data.push_back(object{{"object", "embedding"},
                          {"index", data.size()},
                          {"embedding", encoded_embedding(embedding_of(each, dimensions), base64)}});
  }
  const object usage{{"prompt_tokens", input_tokens_of(parsed)}, {"total_tokens", input_tokens_of(parsed)}};
  return reply_to_input(
      parsed,
      object{{"object", "list"}, {"data", data}, {"model", *parsed.field("json.model")}, {"usage", usage}});
}

Reply openai_models(const ParsedRequest& parsed) {
  const bool lists = parsed.segments().back() == "models";
  const object model{{"id", lists ? "mock" : parsed.segments().back()},
                     {"object", "model"},
                     {"created", created_at},
                     {"owned_by", "brownout"}};
  return json_reply(200, as_json(lists ? object{{"object", "list"}, {"data", list_of(model)}} : model));
}

/// Without the version, and what Azure puts before it: /openai/deployments/NAME.
std::string_view operation_in(std::string_view path) {
  for (const std::string_view prefix : {"/openai/", "/v1/"}) {
    if (path.starts_with(prefix)) path.remove_prefix(prefix.size() - 1);
  }
  constexpr std::string_view deployments = "/deployments/";
  return path.starts_with(deployments)
             ? path.substr(std::min(path.find('/', deployments.size()), path.size()))
             : path;
}

class OpenAi final : public ModelApi {
 public:
  std::string_view name() const override { return "openai"; }
  std::string_view host() const override { return "api.openai.com"; }

  std::vector<RouteSpec> ready_routes() const override {
    return {conversation_route("chat", "POST /v1/chat/completions", true),
            conversation_route("responses", "POST /v1/responses", true),
            model_route("embeddings", "POST /v1/embeddings", true),
            model_route("count_tokens", "POST /v1/responses/input_tokens"),
            ready_route("models", "GET /v1/models"),
            conversation_route("realtime", "GET /v1/realtime")};
  }

  Variables variables(const std::string& url) const override {
    // The names that end in API_BASE are LangChain's and LiteLLM's.
    return {{{"OPENAI_BASE_URL", url + "/v1"},
             {"OPENAI_API_BASE", url + "/v1"},
             {"OPENAI_API_KEY", std::string(dummy_key)},
             {"AZURE_OPENAI_ENDPOINT", url},
             {"AZURE_OPENAI_API_KEY", std::string(dummy_key)},
             {"AZURE_API_BASE", url},
             {"AZURE_API_KEY", std::string(dummy_key)}},
            {"OPENAI_ADMIN_KEY", "AZURE_OPENAI_AD_TOKEN"}};
  }

  void decode(ParsedRequest& parsed) const override {
    if (find_header(parsed.request().head.headers, realtime_header))
      parsed.set_meaning({.name = "response.create", .is_message = true});
  }

  const RouteSpec* route_for(const ApiRequest& request) const override {
    static const std::map<std::string_view, std::string_view> posts{
        {"/chat/completions", "chat"},
        {"/responses", "responses"},
        {"/embeddings", "embeddings"},
        {"/responses/input_tokens", "count_tokens"}};
    const ParsedRequest& parsed = request.parsed;
    const auto operation = operation_in(parsed.path());
    if (operation == parsed.path()) return nullptr;
    if (operation == "/realtime" &&
        (parsed.meaning().is_message || asks_for_websocket(parsed.request().head)))
      return route_named(request, "realtime");
    if (parsed.method() == "POST")
      return route_named(request, posts.contains(operation) ? posts.at(operation) : "");
    const bool is_of_models = operation == "/models" || operation.starts_with("/models/");
    return route_named(request, parsed.method() == "GET" && is_of_models ? "models" : "");
  }

  void finish(Delivery& delivery, const ApiRequest& request) const override {
    if (!delivery.reply) return;
    // No hint in a header would reach the client of a WebSocket.
    if (request.parsed.meaning().is_message) return delivery.reply->headers.clear();
    add_header(delivery.reply->headers, "x-request-id", "req_" + request.id);
  }

  std::unique_ptr<Carrier> converse(const ApiRequest& request, const Carrier::Setup& setup,
                                    Delivery&& handshake) const override {
    return realtime_session(request, setup, std::move(handshake));
  }

  // LiteLLM sorts errors by their words, so those for a wrong key and a long input are the real ones.
  Reply error(int status, std::string_view message, const ParsedRequest& parsed) const override {
    if (status == 429) return named_error(NamedError::rate_limit, parsed);
    if (status == 401)
      return openai_error(status, "Incorrect API key provided", "invalid_request_error", "invalid_api_key");
    return openai_error(status, message, status >= 500 ? "server_error" : "invalid_request_error", nullptr);
  }

  Reply named_error(NamedError error, const ParsedRequest&) const override {
    switch (error) {
      case NamedError::rate_limit:
        return openai_error(429, "Rate limit reached", "requests", "rate_limit_exceeded");
      case NamedError::overloaded:
        return openai_error(503, "The server is overloaded", "server_error", "server_is_overloaded");
      case NamedError::quota:
        return openai_error(429, "The quota is used up", "insufficient_quota", "insufficient_quota");
      case NamedError::context_length:
        break;
    }
    return openai_error(400, "This model's maximum context length is 128000 tokens, and the input is longer",
                        "invalid_request_error", "context_length_exceeded");
  }

  std::string error_event(std::string_view endpoint, std::size_t events_before) const override {
    const Reply failed = openai_error(500, "The stream failed", "server_error", "server_error");
    if (endpoint == "chat") return format_event("", failed.body);
    // The reference shows the flat form, and the SDKs raise only on the nested one.
    object event = parse_json(failed.body).value().as_object();
    event.insert({{"type", "error"},
                  {"sequence_number", events_before},
                  {"code", "server_error"},
                  {"message", "The stream failed"},
                  {"param", nullptr}});
    return typed_event(event);
  }

 private:
  Conversation read_conversation(const value& body) const override { return openai_conversation(body); }
  bool sends_arguments_as_text(const ParsedRequest&) const override { return true; }

  std::string kept_id(const Completion& said) const override {
    return said.request.route()->endpoint == "responses" ? response_id(said) : "";
  }

  Reply say(const Completion& said) const override {
    const std::string& endpoint = said.request.route()->endpoint;
    return endpoint == "chat"        ? chat_completion(said)
           : endpoint == "responses" ? openai_response(said)
                                     : realtime_response(said);
  }

  Reply answer_otherwise(const ApiRequest& request) const override {
    const ParsedRequest& parsed = request.parsed;
    const std::string& endpoint = parsed.route()->endpoint;
    if (endpoint == "models") return openai_models(parsed);
    if (endpoint == "embeddings") return embeddings(parsed);
    if (endpoint == "realtime") return websocket_handshake(parsed.request().head);
    return token_count(
        object{{"object", "response.input_tokens"}, {"input_tokens", input_tokens_of(parsed)}});
  }

  std::string lacks_result(const std::string& call) const override {
    return "An assistant message with 'tool_calls' must be followed by tool messages. No tool output found "
           "for function call " +
           call;
  }
  std::string lacks_call(const std::string& result) const override {
    return "Messages with role 'tool' must respond to a message with 'tool_calls'. No tool call found for "
           "call_id " +
           result;
  }
};

}  // namespace

const Api& openai_api() {
  static const OpenAi api;
  return api;
}

}  // namespace brownout
