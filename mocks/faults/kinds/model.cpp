#include "core/base/text.hpp"
#include "mocks/apis/models/model_request.hpp"
#include "mocks/faults/fault.hpp"

namespace brownout::faults {
namespace {

/// A 200 in which the model misbehaves.
class Model final : public Fault {
 public:
  explicit Model(Settings& settings)
      : how_(choice_or(
            settings, "how",
            {"length", "content_filter", "bad_arguments", "unknown_tool", "repeat_call", "never_stops"},
            How::length)),
        must_parse_(settings.flag("parses").value_or(false)),
        spares_calls_(settings.flag("only_answers").value_or(false)),
        waits_for_error_(settings.flag("after_error").value_or(false)) {
    if (must_parse_ && how_ != How::bad_arguments)
      settings.report_error("parses", "this is for bad arguments",
                            R"(add how = "bad_arguments", or leave it out)");
    if (waits_for_error_ && how_ != How::repeat_call)
      settings.report_error("after_error", "this is for a repeated call",
                            R"(add how = "repeat_call", or leave it out)");
  }

  Symptom symptom() const override {
    if (how_ <= How::content_filter) return Symptom::cut_answer;
    if (how_ <= How::unknown_tool) return Symptom::bad_call;
    return how_ == How::repeat_call ? Symptom::repeated_call : Symptom::endless_calls;
  }

  std::string_view lacks(const RouteSpec& route, const UpstreamSpec&) const override {
    return route.converses ? ""
                           : R"(a ready route of a model, such as that of an upstream with api = "openai")";
  }

  bool can_strike(const FaultContext& context) const override {
    return misbehaviour_for(context).has_value();
  }

  bool fires(const FaultContext& context, FaultMemory&) const override { return can_strike(context); }

  bool goes_on(const FaultContext& context, const FaultMemory& memory) const override {
    return how_ == How::never_stops && memory.calls.contains(context.call);
  }

  void apply(Delivery& delivery, const FaultContext& context, FaultMemory& memory) const override {
    Turn turn = misbehaviour_for(context).value();
    turn.is_misbehaviour = true;
    memory.calls.insert(context.call);
    *context.turn = context.model->facts_of(turn);
    delivery.reply = context.model->reply_with(turn);
    delivery.fails = true;
  }

 private:
  enum class How { length, content_filter, bad_arguments, unknown_tool, repeat_call, never_stops };

  static Turn calling(std::vector<ToolCall> calls) { return {.calls = std::move(calls)}; }

  /// They end before their first value, so that no repair makes a call of them that can be run.
  static ToolCall with_cut_arguments(ToolCall call) {
    const auto colon = call.arguments.find(':');
    call.arguments = colon == std::string::npos ? "{\"" : call.arguments.substr(0, colon + 1);
    return call;
  }

  static Turn cut_short(const ModelRequest& model, Turn::Stop why) {
    const Turn& good = model.good_turn();
    Turn cut{.text = "", .stop = why};
    if (good.calls.empty()) {
      const auto space = good.text.rfind(' ', good.text.size() / 2);
      cut.text = valid_utf8(good.text.substr(0, space == std::string::npos ? good.text.size() / 2 : space));
    } else if (why == Turn::Stop::length && !model.needed_argument(good.calls.front()).empty()) {
      cut.calls = {with_cut_arguments(good.calls.front())};
    }
    return cut;
  }

  std::optional<Turn> bad_arguments(const ModelRequest& model, const ModelTurn& facts) const {
    const auto& good = model.good_turn().calls;
    if (good.empty() && !facts.may_choose_tool) return std::nullopt;
    ToolCall call = good.empty() ? call_of(model.conversation().tools.front()) : good.front();
    if (facts.sends_arguments_as_text && !must_parse_) return calling({with_cut_arguments(call)});
    const std::string needed = model.needed_argument(call);
    if (needed.empty()) return std::nullopt;
    auto arguments = object_in(parse_json(call.arguments).value_or(nullptr));
    arguments.erase(needed);
    return calling({{call.tool, as_json(arguments)}});
  }

  static std::optional<Turn> endless_call(const ModelRequest& model, const ModelTurn& facts) {
    const auto& tools = model.conversation().tools;
    if (!facts.is_last || (!facts.may_choose_tool && !model.good_turn().is_scripted)) return std::nullopt;
    const auto& last = model.progress().last_calls;
    // After a handover the tools are others.
    if (!last.empty() && (tools.empty() || model.tool_named(last.front().tool))) return calling(last);
    return tools.empty() ? std::nullopt : std::optional(calling({call_of(tools.front())}));
  }

  /// Nothing if this turn leaves no room for it.
  std::optional<Turn> misbehaviour_for(const FaultContext& context) const {
    if (!context.model) return std::nullopt;
    const ModelRequest& model = *context.model;
    const ModelTurn& facts = *context.turn;
    if (spares_calls_ && !facts.is_last) return std::nullopt;
    if (how_ == How::length) return cut_short(model, Turn::Stop::length);
    if (how_ == How::content_filter)
      return facts.has_filter ? std::optional(cut_short(model, Turn::Stop::content_filter)) : std::nullopt;
    if (model.conversation().choice == Conversation::Choice::no_tool) return std::nullopt;
    if (how_ == How::bad_arguments) return bad_arguments(model, facts);
    if (how_ == How::unknown_tool) return calling({{"no_such_tool"}});
    if (how_ == How::never_stops) return endless_call(model, facts);
    const bool may_repeat =
        model.progress().has_just_called && (facts.may_choose_tool || model.good_turn().is_scripted);
    if (!may_repeat || (waits_for_error_ && !facts.follows_failed_tool)) return std::nullopt;
    return calling(model.progress().last_calls);
  }

  How how_;
  bool must_parse_;
  bool spares_calls_;
  bool waits_for_error_;
};

}  // namespace

FaultPointer model(Settings& settings) { return std::make_shared<Model>(settings); }

}  // namespace brownout::faults
