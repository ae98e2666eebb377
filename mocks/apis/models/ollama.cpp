#include <map>

#include "mocks/apis/models/completion.hpp"
#include "mocks/http/event_stream.hpp"

namespace brownout {
namespace {

using boost::json::array;
using boost::json::object;
using boost::json::value;

constexpr std::string_view ollama_time = "2024-01-02T03:04:05Z";

object ollama_line(const Completion& said, std::string_view text, array calls, bool is_last) {
  object line{{"model", said.model}, {"created_at", ollama_time}, {"done", is_last}};
  object message{{"role", "assistant"}, {"content", text}};
  if (!calls.empty()) message["tool_calls"] = std::move(calls);
  if (said.request.route()->endpoint == "chat") {
    line["message"] = std::move(message);
  } else {
    line["response"] = text;
  }
  if (is_last) {
    line.insert({{"done_reason", said.stop_reason({"stop", "stop", "length", "stop"})},
                 {"prompt_eval_count", said.input_tokens},
                 {"eval_count", said.output_tokens}});
  }
  return line;
}

Reply ollama_answer(const Completion& said) {
  array calls;
  // A call comes whole, or not at all.
  for (const auto& part : said.parts) {
    if (part.is_call() && said.is_finished())
      calls.push_back(object{
          {"function", object{{"index", part.index}, {"name", part.tool}, {"arguments", part.arguments}}}});
  }
  const Completion::Part text = said.calls_tool() ? Completion::Part{} : said.parts.front();
  if (!said.streams) return said.whole(ollama_line(said, text.content, calls, true));
  std::string events = calls.empty() ? "" : format_event("", as_json(ollama_line(said, "", calls, false)));
  for (const auto piece : text.pieces())
    events += format_event("", as_json(ollama_line(said, piece, {}, false)));
  return said.stream(events + format_event("", as_json(ollama_line(said, "", {}, true))));
}

Reply ollama_embeddings(const ParsedRequest& parsed) {
  constexpr std::size_t most_inputs = 2048;
  const value body = parsed.json() ? *parsed.json() : value();
  const value& input = first_member(body, {"input", "prompt"});
  if (array_in(input).size() > most_inputs) return error_reply(400, "Too many inputs");
  array all;
  for (const auto& one : input.is_array() ? input.get_array() : list_of(input)) {
    const auto numbers = embedding_of(one, member(body, "dimensions"));
    all.emplace_back(array(numbers.begin(), numbers.end()));
  }
  const bool is_older_form = parsed.path() == "/api/embeddings" && !all.empty();
  return reply_to_input(parsed, is_older_form
                                    ? object{{"embedding", all.front()}}
                                    : object{{"model", member(body, "model")}, {"embeddings", all}});
}

Reply ollama_models(const ParsedRequest& parsed) {
  const object details{{"format", "gguf"}, {"family", "llama"}};
  if (parsed.path() == "/api/version") return json_reply(200, R"({"version":"0.12.0"})");
  if (parsed.path().ends_with("/api/show")) {
    return json_reply(200, as_json(object{{"template", ""},
                                          {"details", details},
                                          {"model_info", object{{"llama.context_length", 128'000}}},
                                          {"capabilities", array{"completion", "tools"}}}));
  }
  const object model{
      {"name", "mock:latest"}, {"model", "mock:latest"}, {"modified_at", ollama_time}, {"size", 1},
      {"digest", "0"},         {"details", details}};
  return json_reply(200, as_json(object{{"models", list_of(model)}}));
}

class Ollama final : public ModelApi {
 public:
  std::string_view name() const override { return "ollama"; }

  std::vector<RouteSpec> ready_routes() const override {
    return {conversation_route("chat", "POST /api/chat"),
            conversation_route("generate", "POST /api/generate"),
            model_route("embeddings", "POST /api/embed"), ready_route("models", "GET /api/tags")};
  }

  Variables variables(const std::string& url) const override {
    // The second and the third are LiteLLM's and LangChain's.
    return {{{"OLLAMA_HOST", url}, {"OLLAMA_API_BASE", url}, {"OLLAMA_BASE_URL", url}}, {"OLLAMA_API_KEY"}};
  }

  /// Under /v1 it speaks as OpenAI does, on the same routes.
  void decode(ParsedRequest& parsed) const override {
    if (parsed.path().starts_with("/v1/")) parsed.set_api(&openai_api());
  }

  const RouteSpec* route_for(const ApiRequest& request) const override {
    static const std::map<std::string, std::string_view> endpoints{
        {"POST /api/chat", "chat"},        {"POST /api/generate", "generate"},
        {"POST /api/embed", "embeddings"}, {"POST /api/embeddings", "embeddings"},
        {"GET /api/tags", "models"},       {"GET /api/version", "models"},
        {"POST /api/show", "models"}};
    if (request.parsed.api() != this) return request.parsed.api()->route_for(request);
    // LiteLLM also asks for /api/chat/api/show, which must not be taken for a write.
    const std::string_view path = request.parsed.path();
    const auto found = endpoints.find(request.parsed.method() + " " +
                                      std::string(path.ends_with("/api/show") ? "/api/show" : path));
    return found == endpoints.end() ? nullptr : route_named(request, found->second);
  }

  bool may_stream(const ParsedRequest& parsed) const override {
    return parsed.route() && parsed.route()->converses && parsed.field("json.stream") != "false";
  }

  void encode(Delivery& delivery, const ApiRequest& request) const override {
    if (may_stream(request.parsed))
      reframe_events(delivery, json_lines_type,
                     [](std::string_view, std::string_view data) { return std::string(data) + "\n"; });
  }

  Reply error(int status, std::string_view message, const ParsedRequest&) const override {
    return error_reply(status, message);
  }

  Reply named_error(NamedError error, const ParsedRequest&) const override {
    if (error == NamedError::rate_limit) return error_reply(429, "too many requests");
    if (error == NamedError::overloaded) return error_reply(503, "server busy, please try again");
    if (error == NamedError::quota) return error_reply(429, "you have reached your weekly usage limit");
    return error_reply(400, "the input length exceeds the context length");
  }

 private:
  bool has_filter() const override { return false; }
  bool sends_arguments_as_text(const ParsedRequest&) const override { return false; }
  Reply say(const Completion& said) const override { return ollama_answer(said); }

  Reply answer_otherwise(const ApiRequest& request) const override {
    return request.parsed.route()->endpoint == "models" ? ollama_models(request.parsed)
                                                        : ollama_embeddings(request.parsed);
  }

  Conversation read_conversation(const value& body) const override {
    Conversation conversation = openai_conversation(body);
    conversation.pairing = Conversation::Pairing::unchecked;
    // Its calls have no ids but those that a framework makes up.
    for (Conversation::Item& item : conversation.items) item.id = "";
    conversation.answer_schema = &member(body, "format");
    conversation.wants_json = member(body, "format") == "json";
    return conversation;
  }
};

}  // namespace

const Api& ollama_api() {
  static const Ollama api;
  return api;
}

}  // namespace brownout
