#include "mocks/apis/models/conversation.hpp"

#include <algorithm>
#include <utility>

#include "core/base/schema_sample.hpp"

namespace brownout {
namespace {

const Conversation::Tool* next_tool(const Conversation& conversation) {
  const auto& tools = conversation.tools;
  if (tools.empty() || conversation.choice == Conversation::Choice::no_tool) return nullptr;
  const auto next = std::ranges::find_if(tools, [&](const Conversation::Tool& tool) {
    return conversation.demanded_tool.empty() ? !conversation.called.contains(tool.name)
                                              : tool.name == conversation.demanded_tool;
  });
  if (next != tools.end()) return &*next;
  // Frameworks that allow no text put the tool for the final answer last.
  return conversation.choice == Conversation::Choice::some_tool ? &tools.back() : nullptr;
}

}  // namespace

void Conversation::add_message(bool is_models) {
  if (!std::exchange(model_spoke_last, is_models) && is_models) ++turns;
}

Turn react_to(const Conversation& conversation) {
  Turn turn;
  if (const auto* tool = next_tool(conversation)) {
    turn.tool = tool->name;
    turn.arguments = as_json(sample_value(*tool->schema));
  } else if (conversation.answer_schema && conversation.answer_schema->is_object()) {
    const auto answer = sample_value(*conversation.answer_schema);
    turn.text = conversation.wants_bare_word ? as_text(answer) : as_json(answer);
  } else if (conversation.wants_json) {
    turn.text = as_json(boost::json::object{{"answer", turn.text}});
  }
  return turn;
}

const boost::json::value& first_member(const boost::json::value& value,
                                       std::initializer_list<std::string_view> keys) {
  const auto* found =
      std::ranges::find_if(keys, [&](std::string_view key) { return !member(value, key).is_null(); });
  return member(value, found == keys.end() ? *keys.begin() : *found);
}

}  // namespace brownout
