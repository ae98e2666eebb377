#include <algorithm>

#include <boost/json/serialize.hpp>

#include "core/base/json_path.hpp"
#include "mocks/apis/models/completion.hpp"
#include "mocks/apis/models/openai_conversation.hpp"
#include "mocks/http/base64.hpp"
#include "mocks/http/event_stream.hpp"

namespace brownout {
namespace {

using boost::json::array;
using boost::json::object;
using boost::json::serialize;
using boost::json::value;

// Fixed, so that one seed gives one history.
constexpr std::int64_t created_at = 1'700'000'000;

object chat_usage(const Completion& said) {
  return {{"prompt_tokens", said.input_tokens},
          {"completion_tokens", said.output_tokens},
          {"total_tokens", said.input_tokens + said.output_tokens}};
}

object chat_envelope(const Completion& said, std::string_view kind, array choices) {
  return {{"id", "chatcmpl-" + said.id},
          {"object", kind},
          {"created", created_at},
          {"model", said.model},
          {"choices", std::move(choices)}};
}

object chat_message(const Completion& said, bool whole) {
  if (!said.calls_tool()) return {{"role", "assistant"}, {"content", whole ? said.turn.text : ""}};
  object call{
      {"id", "call_" + said.id},
      {"type", "function"},
      {"function", object{{"name", said.turn.tool}, {"arguments", whole ? said.turn.arguments : ""}}}};
  if (!whole) call["index"] = 0;
  return {{"role", "assistant"}, {"content", nullptr}, {"tool_calls", list_of(std::move(call))}};
}

Reply chat(const Completion& said, const ParsedRequest& parsed) {
  const auto* finish = said.calls_tool() ? "tool_calls" : "stop";
  if (!said.streams) {
    const object choice{{"index", 0}, {"message", chat_message(said, true)}, {"finish_reason", finish}};
    object body = chat_envelope(said, "chat.completion", list_of(choice));
    body["usage"] = chat_usage(said);
    return said.whole(body);
  }
  const auto chunk = [&](const object& delta, const value& reason) {
    const object choice{{"index", 0}, {"delta", delta}, {"finish_reason", reason}};
    return format_event("", serialize(chat_envelope(said, "chat.completion.chunk", list_of(choice))));
  };
  std::string events = chunk(chat_message(said, false), nullptr);
  for (const auto piece : said.pieces()) {
    const object call{{"index", 0}, {"function", object{{"arguments", piece}}}};
    events += chunk(said.calls_tool() ? object{{"tool_calls", list_of(call)}} : object{{"content", piece}},
                    nullptr);
  }
  events += chunk({}, finish);
  if (parsed.field("json.stream_options.include_usage") == "true") {
    object last = chat_envelope(said, "chat.completion.chunk", {});
    last["usage"] = chat_usage(said);
    events += format_event("", serialize(last));
  }
  return said.stream(events + format_event("", "[DONE]"));
}

object text_part(std::string_view text) {
  return {{"type", "output_text"}, {"text", text}, {"annotations", array{}}};
}

object output_item(const Completion& said, bool whole) {
  const auto* status = whole ? "completed" : "in_progress";
  if (said.calls_tool()) {
    return {{"id", "fc_" + said.id},  {"type", "function_call"},
            {"status", status},       {"call_id", "call_" + said.id},
            {"name", said.turn.tool}, {"arguments", whole ? said.turn.arguments : ""}};
  }
  return {{"id", "msg_" + said.id},
          {"type", "message"},
          {"status", status},
          {"role", "assistant"},
          {"content", whole ? list_of(text_part(said.turn.text)) : array{}}};
}

object response(const Completion& said, bool whole) {
  const object usage{{"input_tokens", said.input_tokens},
                     {"input_tokens_details", object{{"cached_tokens", 0}}},
                     {"output_tokens", said.output_tokens},
                     {"output_tokens_details", object{{"reasoning_tokens", 0}}},
                     {"total_tokens", said.input_tokens + said.output_tokens}};
  return {{"id", "resp_" + said.id},
          {"object", "response"},
          {"created_at", created_at},
          {"status", whole ? "completed" : "in_progress"},
          {"error", nullptr},
          {"model", said.model},
          {"output", whole ? list_of(output_item(said, true)) : array{}},
          {"parallel_tool_calls", true},
          {"tool_choice", "auto"},
          {"tools", array{}},
          {"usage", whole ? value(usage) : value(nullptr)}};
}

Reply responses(const Completion& said) {
  if (!said.streams) return said.whole(response(said, true));
  std::string events;
  int sequence = 0;
  const auto send = [&](const std::string& type, object data) {
    data["type"] = "response." + type;
    data["sequence_number"] = sequence++;
    events += typed_event(data);
  };
  const object item = output_item(said, true);
  const auto within_item = [&](std::string_view key, const value& content) {
    return object{{"item_id", item.at("id")},
                  {"output_index", 0},
                  {"content_index", 0},
                  {"logprobs", array{}},
                  {key, content}};
  };
  send("created", {{"response", response(said, false)}});
  send("output_item.added", {{"output_index", 0}, {"item", output_item(said, false)}});
  const std::string content = said.calls_tool() ? "function_call_arguments" : "output_text";
  if (!said.calls_tool()) send("content_part.added", within_item("part", text_part("")));
  for (const auto piece : said.pieces()) send(content + ".delta", within_item("delta", value(piece)));
  object done = said.calls_tool() ? within_item("arguments", value(said.turn.arguments))
                                  : within_item("text", value(said.turn.text));
  if (said.calls_tool()) done["name"] = said.turn.tool;
  send(content + ".done", done);
  if (!said.calls_tool()) send("content_part.done", within_item("part", text_part(said.turn.text)));
  send("output_item.done", {{"output_index", 0}, {"item", item}});
  send("completed", {{"response", response(said, true)}});
  return said.stream(events);
}

value encoded_embedding(const std::vector<float>& numbers, bool base64) {
  if (!base64) return array(numbers.begin(), numbers.end());
  return value(to_base64({reinterpret_cast<const char*>(numbers.data()), numbers.size() * sizeof(float)}));
}

Reply openai_error(int status, std::string_view message, std::string_view type, const value& code) {
  const object error{{"message", message}, {"type", type}, {"param", nullptr}, {"code", code}};
  return json_reply(status, serialize(object{{"error", error}}));
}

Reply embeddings(Completion said, const ParsedRequest& parsed) {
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
  said.output_tokens = 0;
  return said.whole(
      object{{"object", "list"}, {"data", data}, {"model", said.model}, {"usage", chat_usage(said)}});
}

Reply openai_models(const ParsedRequest& parsed) {
  const bool lists = parsed.segments().size() == 2;
  const object model{{"id", lists ? "mock" : parsed.segments().back()},
                     {"object", "model"},
                     {"created", created_at},
                     {"owned_by", "brownout"}};
  return json_reply(200, serialize(lists ? object{{"object", "list"}, {"data", list_of(model)}} : model));
}

class OpenAi final : public ModelApi {
 public:
  std::string_view name() const override { return "openai"; }
  std::string_view host() const override { return "api.openai.com"; }

  std::vector<RouteSpec> ready_routes() const override {
    return {model_route("chat", "POST /v1/chat/completions", true),
            model_route("responses", "POST /v1/responses", true),
            model_route("embeddings", "POST /v1/embeddings", true),
            model_route("count_tokens", "POST /v1/responses/input_tokens", false),
            ready_route("models", "GET /v1/models")};
  }

  Variables variables(const std::string& url) const override {
    // LangChain prefers the second.
    return {{{"OPENAI_BASE_URL", url + "/v1"},
             {"OPENAI_API_BASE", url + "/v1"},
             {"OPENAI_API_KEY", std::string(dummy_key)}},
            {"OPENAI_ADMIN_KEY"}};
  }

  const RouteSpec* route_for(const ApiRequest& request) const override {
    const std::string asked = request.parsed.method() + " " + std::string(request.parsed.path());
    if (asked == "POST /v1/responses/input_tokens") return route_named(request, "count_tokens");
    return route_named(request,
                       asked == "GET /v1/models" || asked.starts_with("GET /v1/models/") ? "models" : "");
  }

  Reply answer(const ApiRequest& request, const Turn* turn) const override {
    const ParsedRequest& parsed = request.parsed;
    const std::string& endpoint = parsed.route()->endpoint;
    if (endpoint == "models") return openai_models(parsed);
    Completion said = completion(request, turn);
    if (endpoint == "chat") return chat(said, parsed);
    if (endpoint == "embeddings") return embeddings(said, parsed);
    if (endpoint == "count_tokens")
      return json_reply(
          200, serialize(object{{"object", "response.input_tokens"}, {"input_tokens", said.input_tokens}}));
    said.id = with_turn_in_it(said.id, turns_in(parsed) + 1);
    return responses(said);
  }

  void finish(Delivery& delivery, const ApiRequest& request) const override {
    if (delivery.reply) add_header(delivery.reply->headers, "x-request-id", "req_" + request.id);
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
    if (endpoint != "responses") return format_event("", failed.body);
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
};

}  // namespace

const Api& openai_api() {
  static const OpenAi api;
  return api;
}

}  // namespace brownout
