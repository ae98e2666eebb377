#include <algorithm>

#include "mocks/apis/models/openai.hpp"
#include "mocks/http/event_stream.hpp"

namespace brownout {
namespace {

using boost::json::array;
using boost::json::object;
using boost::json::value;

object chat_usage(const Completion& said) {
  return {{"prompt_tokens", said.input_tokens},
          {"completion_tokens", said.output_tokens},
          {"total_tokens", said.total_tokens()}};
}

object chat_envelope(const Completion& said, std::string_view kind, array choices) {
  return {{"id", "chatcmpl-" + said.id},
          {"object", kind},
          {"created", created_at},
          {"model", said.model},
          {"choices", std::move(choices)}};
}

object chat_call(const Completion::Part& call, std::string_view arguments) {
  return {{"id", call.id},
          {"type", "function"},
          {"function", object{{"name", call.tool}, {"arguments", arguments}}}};
}

object chat_message(const Completion& said) {
  if (!said.calls_tool()) return {{"role", "assistant"}, {"content", said.parts.front().content}};
  array calls;
  for (const auto& call : said.parts) calls.push_back(chat_call(call, call.content));
  return {{"role", "assistant"}, {"content", nullptr}, {"tool_calls", calls}};
}

std::vector<object> chat_deltas(const Completion& said) {
  std::vector<object> deltas;
  for (const auto& part : said.parts) {
    const auto of_call = [&](object call) {
      call["index"] = part.index;
      return object{{"tool_calls", list_of(std::move(call))}};
    };
    deltas.push_back(part.is_call() ? of_call(chat_call(part, "")) : object{{"content", ""}});
    for (const auto piece : part.pieces())
      deltas.push_back(part.is_call() ? of_call({{"function", object{{"arguments", piece}}}})
                                      : object{{"content", piece}});
  }
  deltas.front().insert({{"role", "assistant"}, {"content", nullptr}});
  return deltas;
}

std::int64_t choices_wanted(const ParsedRequest& parsed) {
  constexpr std::int64_t most = 128;
  const auto* wanted = parsed.json() ? member(*parsed.json(), "n").if_int64() : nullptr;
  return wanted ? std::clamp<std::int64_t>(*wanted, 1, most) : 1;
}

}  // namespace

Reply chat_completion(const Completion& said) {
  const value finish(said.stop_reason({"stop", "tool_calls", "length", "content_filter"}));
  const auto choices = [&](std::string_view key, const object& content, const value& reason) {
    array all;
    while (std::ssize(all) < choices_wanted(said.request))
      all.push_back(object{{"index", all.size()}, {key, content}, {"finish_reason", reason}});
    return all;
  };
  if (!said.streams) {
    object body = chat_envelope(said, "chat.completion", choices("message", chat_message(said), finish));
    body["usage"] = chat_usage(said);
    return said.whole(body);
  }
  std::string events;
  const auto send = [&](const object& delta, const value& reason) {
    for (const value& choice : choices("delta", delta, reason))
      events += format_event("", as_json(chat_envelope(said, "chat.completion.chunk", list_of(choice))));
  };
  for (const object& delta : chat_deltas(said)) send(delta, nullptr);
  send({}, finish);
  if (said.request.field("json.stream_options.include_usage") == "true") {
    object last = chat_envelope(said, "chat.completion.chunk", {});
    last["usage"] = chat_usage(said);
    events += format_event("", as_json(last));
  }
  return said.stream(events + format_event("", "[DONE]"));
}

}  // namespace brownout
