#include <algorithm>

#include "mocks/apis/api.hpp"
#include "mocks/faults/fault.hpp"
#include "mocks/http/event_stream.hpp"
#include "mocks/routing/parsed_request.hpp"
#include "mocks/websocket/frames.hpp"

namespace brownout::faults {
namespace {

std::size_t count_events(std::string_view stream) {
  std::size_t count = 0;
  for (auto end = stream.find("\n\n"); end != std::string_view::npos; end = stream.find("\n\n", end + 2))
    ++count;
  return count;
}

class StreamCut final : public Fault {
 public:
  explicit StreamCut(Settings& settings)
      : after_(settings.integer("after", 0, 1'000'000)),
        how_(choice_or(settings, "how", {"clean", "reset", "hang", "error"}, How::clean)) {}

  Needs needs() const override { return Needs::head; }
  bool needs_stream() const override { return true; }
  bool fires(const FaultContext& context, FaultMemory&) const override { return context.streams; }

  Symptom symptom() const override { return Symptom::cut_body; }

  void apply(Delivery& delivery, const FaultContext& context, FaultMemory&) const override {
    // A real server may turn out to answer with something other than a stream.
    if (!delivery.reply->streamed) return;
    // The length of a proxied stream, or of a conversation, is not known yet. Any other always loses at least
    // its last event.
    const bool is_websocket = delivery.reply->status == switching_protocols;
    auto known = is_websocket ? WebSocketMessages(delivery.reply->body).texts.size()
                              : count_events(delivery.reply->body);
    if (known == 1 && context.request && context.request->request().is_open) known = 0;
    delivery.events = known == 0 ? after_.value_or(1) : std::min(after_.value_or(known / 2), known - 1);
    if (how_ == How::reset) delivery.finish = Finish::reset_stream;
    if (how_ == How::hang) delivery.finish = Finish::hang;
    if (is_websocket && (how_ == How::clean || how_ == How::error)) {
      delivery.last_event = close_frame(how_ == How::clean ? CloseCode::going_away : CloseCode::server_error);
    } else if (how_ == How::error) {
      delivery.last_event =
          context.api ? context.api->error_event(context.endpoint, *delivery.events) : plain_error_event();
    }
    delivery.fails = true;
  }

 private:
  enum class How { clean, reset, hang, error };
  std::optional<std::size_t> after_;
  How how_;
};

}  // namespace

FaultPointer stream_cut(Settings& settings) { return std::make_shared<StreamCut>(settings); }

}  // namespace brownout::faults
