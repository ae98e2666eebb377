// A session of OpenAI's Realtime API. It keeps the conversation, and makes each `response.create` a request
// that holds all of that.
#include <map>

#include <fmt/format.h>

#include "mocks/apis/models/openai.hpp"
#include "mocks/http/event_stream.hpp"
#include "mocks/limits.hpp"
#include "mocks/websocket/server_side.hpp"

namespace brownout {
namespace {

using boost::json::array;
using boost::json::object;
using boost::json::value;

std::string_view beta_name_of(std::string_view type) {
  static const std::map<std::string_view, std::string_view> names{
      {"conversation.item.added", "conversation.item.created"},
      {"response.output_text.delta", "response.text.delta"},
      {"response.output_text.done", "response.text.done"},
      {"response.output_audio.delta", "response.audio.delta"},
      {"response.output_audio.done", "response.audio.done"},
      {"response.output_audio_transcript.delta", "response.audio_transcript.delta"},
      {"response.output_audio_transcript.done", "response.audio_transcript.done"}};
  return names.contains(type) ? names.at(type) : type;
}

class RealtimeSession final : public WebSocketServerSide {
 public:
  RealtimeSession(const ApiRequest& request, const Setup& setup, Delivery handshake)
      : WebSocketServerSide(setup, limits::body_in_memory),
        id_(request.id),
        target_(request.parsed.path()),
        is_beta_(request.parsed.field("header.OpenAI-Beta")->starts_with("realtime")),
        session_{{"id", "sess_" + id_},
                 {"object", "realtime.session"},
                 {"type", "realtime"},
                 {"model", *request.parsed.field("query.model")},
                 {"output_modalities", array{"audio"}},
                 {"tools", array{}}} {
    setup.sender.begin(std::move(handshake), std::nullopt);
    send("session.created", {{"session", session_}});
  }

 private:
  void send(std::string_view type, object event) {
    event["type"] = is_beta_ ? beta_name_of(type) : type;
    event["event_id"] = new_id("event");
    send_text(as_json(event));
  }

  std::string new_id(std::string_view kind) { return fmt::format("{}_{}{}", kind, id_, ++ids_); }

  void refuse(const value& event, std::string_view code, std::string_view message) {
    send("error", {{"error", object{{"type", "invalid_request_error"},
                                    {"code", code},
                                    {"message", message},
                                    {"event_id", member(event, "event_id")}}}});
  }

  void on_text(const std::string& text) override {
    const value event = parse_json(text).value_or(nullptr);
    const auto type = text_in(member(event, "type"));
    if (type != "input_audio_buffer.append") kept_bytes_ += text.size();
    if (kept_bytes_ > limits::body_in_memory) return close_with(close_frame(CloseCode::too_big));
    if (type.empty()) refuse(event, "invalid_event", "An event is a JSON object with a type");
    if (type == "session.update") update(object_in(member(event, "session")));
    if (type == "conversation.item.create") add_item(object_in(member(event, "item")));
    if (type == "input_audio_buffer.commit") commit_audio();
    if (type == "input_audio_buffer.clear") send("input_audio_buffer.cleared", {});
    if (type == "response.create") respond(event);
    if (type == "response.cancel" && !carried().empty()) end_early("cancelled", {}, Ending::client_left);
  }

  void update(const object& changes) {
    for (const auto& [key, setting] : changes) session_[key] = setting;
    send("session.updated", {{"session", session_}});
  }

  void add_item(object item) {
    items_.push_back(item);
    item.insert({{"id", new_id("item")}, {"object", "realtime.item"}, {"status", "completed"}});
    send("conversation.item.added", {{"item", item}});
    if (!is_beta_) send("conversation.item.done", {{"item", item}});
  }

  void commit_audio() {
    const std::string id = new_id("item");
    send("input_audio_buffer.committed", {{"item_id", id}});
    add_item({{"id", id},
              {"type", "message"},
              {"role", "user"},
              {"content", list_of(object{{"type", "input_audio"}})}});
  }

  void respond(const value& event) {
    if (!carried().empty())
      return refuse(event, "conversation_already_has_active_response", "A response is in progress");
    object request = session_;
    request.erase("id");
    request["input"] = items_;
    for (const auto& [key, setting] : object_in(member(event, "response"))) request[key] = setting;
    if (const auto* beta = request.if_contains("modalities"))
      request["output_modalities"] =
          array{std::ranges::count(array_in(*beta), "audio", text_in) > 0 ? "audio" : "text"};
    request["stream"] = true;
    carry({.target = target_, .headers = {{std::string(realtime_header), "1"}}}, as_json(request));
  }

  void end_early(std::string_view status, const value& error, Ending ending) {
    settle(carried().begin(), ending);
    send("response.done", {{"response", object{{"id", new_id("resp")},
                                               {"object", "realtime.response"},
                                               {"status", status},
                                               {"status_details", object{{"type", status}, {"error", error}}},
                                               {"output", array{}}}}});
  }

  void pass_on_events(std::string& events) {
    std::string_view rest = events;
    while (const auto event = take_event(rest)) {
      last_event_ = parse_json(event->data).value_or(nullptr);
      if (!last_event_.is_object()) send_text(event->data);
      if (last_event_.is_object() && event->name != "error") send(event->name, last_event_.get_object());
    }
    events.erase(0, events.size() - rest.size());
  }

  void pass_on_replies() override {
    if (carried().empty()) return;
    CarriedRequest& response = carried().front();
    pass_on_events(response.body);
    if (!response.ending || !sender()) return;
    const value last = parse_json(response.body).value_or(std::exchange(last_event_, nullptr));
    if (response.is_whole() && member(last, "error").is_object())
      return end_early("failed", member(last, "error"), Ending::replied);
    const bool is_whole = response.is_whole();
    settle(carried().begin(), is_whole ? Ending::replied : Ending::dropped);
    if (!is_whole) return sender()->end(false, {});
    // Nothing else would tell the client that no more is to come.
    if (member(last, "type") != "response.done") return close_with(close_frame(CloseCode::going_away));
    std::ranges::copy(array_in(member(member(last, "response"), "output")), std::back_inserter(items_));
  }

  std::string id_;
  std::string target_;
  bool is_beta_;
  object session_;
  array items_;
  value last_event_;
  std::size_t kept_bytes_ = 0;
  int ids_ = 0;
};

}  // namespace

std::unique_ptr<Carrier> realtime_session(const ApiRequest& request, const Carrier::Setup& setup,
                                          Delivery handshake) {
  return std::make_unique<RealtimeSession>(request, setup, std::move(handshake));
}

}  // namespace brownout
