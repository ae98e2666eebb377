// A response is made of the same items and events, whether it comes over HTTP or within a session of
// Realtime.
#include <fmt/format.h>

#include "mocks/apis/models/openai.hpp"
#include "mocks/http/base64.hpp"

namespace brownout {
namespace {

using boost::json::array;
using boost::json::object;
using boost::json::value;

class Response {
 public:
  Response(const Completion& said, bool is_realtime)
      : said_(said),
        is_realtime_(is_realtime),
        speaks_(is_realtime && said.request.field("json.output_modalities.0") != "text") {}

  object as_object(bool whole) const {
    array output;
    for (const auto& part : whole ? std::span(said_.parts) : std::span<const Completion::Part>{})
      output.push_back(item_of(part, true));
    object details{{"reason", said_.stop_reason({"", "", "max_output_tokens", "content_filter"})}};
    if (is_realtime_) details["type"] = "incomplete";
    object response{{"id", response_id(said_)},
                    {"object", is_realtime_ ? "realtime.response" : "response"},
                    {"status", status(whole)},
                    {is_realtime_ ? "status_details" : "incomplete_details",
                     whole && !said_.is_finished() ? value(details) : value()},
                    {"output", std::move(output)},
                    {"usage", whole ? value(usage()) : value()}};
    if (!is_realtime_) {
      response.insert({{"created_at", created_at},
                       {"error", nullptr},
                       {"model", said_.model},
                       {"parallel_tool_calls", true},
                       {"tool_choice", "auto"},
                       {"tools", array{}}});
    }
    return response;
  }

  std::string events() {
    send("created", {{"response", as_object(false)}});
    for (const auto& part : said_.parts) {
      send("output_item.added", {{"output_index", part.index}, {"item", item_of(part, false)}});
      part.is_call() ? send_call(part) : send_text(part);
      send("output_item.done", {{"output_index", part.index}, {"item", item_of(part, true)}});
    }
    send(is_realtime_ ? "done" : status(true), {{"response", as_object(true)}});
    return std::move(events_);
  }

 private:
  std::string_view status(bool whole) const {
    return !whole ? "in_progress" : said_.is_finished() ? "completed" : "incomplete";
  }

  object usage() const {
    return {{"input_tokens", said_.input_tokens},
            {"input_tokens_details", object{{"cached_tokens", 0}}},
            {"output_tokens", said_.output_tokens},
            {"output_tokens_details", object{{"reasoning_tokens", 0}}},
            {"total_tokens", said_.total_tokens()}};
  }

  std::string item_id(const Completion::Part& part) const {
    return part.is_call() ? fmt::format("fc_{}{}", said_.id, part.index) : "msg_" + said_.id;
  }

  object content_of(std::string_view text) const {
    if (speaks_) return {{"type", "output_audio"}, {"transcript", text}};
    return {{"type", "output_text"}, {"text", text}, {"annotations", array{}}};
  }

  object item_of(const Completion::Part& part, bool whole) const {
    object item{{"id", item_id(part)},
                {"type", part.is_call() ? "function_call" : "message"},
                {"status", status(whole)}};
    if (part.is_call()) {
      item.insert({{"call_id", part.id}, {"name", part.tool}, {"arguments", whole ? part.content : ""}});
    } else {
      item.insert({{"role", "assistant"}, {"content", whole ? list_of(content_of(part.content)) : array{}}});
    }
    return item;
  }

  void send(std::string_view type, object data) {
    data["type"] = fmt::format("response.{}", type);
    data["sequence_number"] = sequence_++;
    if (is_realtime_) data["response_id"] = response_id(said_);
    events_ += typed_event(data);
  }

  void send_within(const Completion::Part& part, std::string_view type, object data) {
    data.insert({{"item_id", item_id(part)},
                 {"output_index", part.index},
                 {"content_index", 0},
                 {"logprobs", array{}}});
    if (part.is_call()) data.insert({{"name", part.tool}, {"call_id", part.id}});
    send(type, std::move(data));
  }

  void send_call(const Completion::Part& call) {
    for (const auto piece : call.pieces())
      send_within(call, "function_call_arguments.delta", {{"delta", piece}});
    send_within(call, "function_call_arguments.done", {{"arguments", call.content}});
  }

  void send_text(const Completion::Part& text) {
    constexpr std::size_t millisecond_of_silence = 48;
    const std::string kind = speaks_ ? "output_audio_transcript" : "output_text";
    const auto part_with = [&](std::string_view content) {
      object part = content_of(content);
      if (is_realtime_) part["type"] = speaks_ ? "audio" : "text";
      return object{{"part", std::move(part)}};
    };
    send_within(text, "content_part.added", part_with(""));
    for (const auto piece : text.pieces()) {
      send_within(text, kind + ".delta", {{"delta", piece}});
      if (speaks_)
        send_within(text, "output_audio.delta",
                    {{"delta", to_base64(std::string(millisecond_of_silence, '\0'))}});
    }
    if (speaks_) send_within(text, "output_audio.done", {});
    send_within(text, kind + ".done", {{speaks_ ? "transcript" : "text", text.content}});
    send_within(text, "content_part.done", part_with(text.content));
  }

  const Completion& said_;
  bool is_realtime_;
  bool speaks_;
  int sequence_ = 0;
  std::string events_;
};

}  // namespace

Reply openai_response(const Completion& said) {
  Response response(said, false);
  return said.streams ? said.stream(response.events()) : said.whole(response.as_object(true));
}

Reply realtime_response(const Completion& said) { return said.stream(Response(said, true).events()); }

}  // namespace brownout
