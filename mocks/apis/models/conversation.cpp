#include "mocks/apis/models/conversation.hpp"

#include <algorithm>

#include "core/base/schema_sample.hpp"

namespace brownout {
namespace {

/// A chat has the name and the schema one level deeper.
const boost::json::value& function_in(const boost::json::value& tool) {
  return member(tool, "function").is_object() ? member(tool, "function") : tool;
}

void add_openai_item(const boost::json::value& item, Conversation& conversation) {
  const auto& type = member(item, "type");
  const auto& role = member(item, "role");
  if (type == "function_call")
    return conversation.add_call(text_in(member(item, "call_id")), text_in(member(item, "name")),
                                 member(item, "arguments"));
  if (type == "function_call_output" || role == "tool")
    return conversation.add_result(text_in(first_member(item, {"call_id", "tool_call_id"})));
  // It stands for something that the model said, which may have been a call.
  if (type == "item_reference") conversation.is_kept_by_server = true;
  if (role == "system" || role == "developer") {
    conversation.instructions += as_text(member(item, "content"));
    if (conversation.items.empty()) return;
  }
  conversation.add_message(role == "assistant" || type == "reasoning" || type == "item_reference", item);
  for (const auto& call : array_in(member(item, "tool_calls")))
    conversation.add_call(text_in(member(call, "id")), text_in(member(function_in(call), "name")),
                          member(function_in(call), "arguments"));
}

}  // namespace

const boost::json::value& first_member(const boost::json::value& value,
                                       std::initializer_list<std::string_view> keys) {
  const auto* found =
      std::ranges::find_if(keys, [&](std::string_view key) { return !member(value, key).is_null(); });
  return member(value, found == keys.end() ? *keys.begin() : *found);
}

ToolCall call_of(const Conversation::Tool& tool) {
  return {std::string(tool.name), as_json(sample_value(*tool.schema))};
}

Conversation openai_conversation(const boost::json::value& body) {
  Conversation conversation{.instructions = std::string(text_in(member(body, "instructions"))),
                            .previous = text_in(member(body, "previous_response_id"))};
  conversation.is_kept_by_server = !conversation.previous.empty() || !member(body, "conversation").is_null();
  if (member(body, "messages").is_null()) conversation.pairing = Conversation::Pairing::anywhere;
  // In a session of Realtime, a tool may be at work while the model goes on talking.
  if (member(body, "object") == "realtime.session") conversation.pairing = Conversation::Pairing::unchecked;
  for (const auto& tool : array_in(member(body, "tools"))) {
    const auto& function = function_in(tool);
    if (member(tool, "type") == "function")
      conversation.tools.push_back({text_in(member(function, "name")), &member(function, "parameters"),
                                    text_in(member(function, "description"))});
  }
  const auto& input = first_member(body, {"messages", "input"});
  if (input.is_string()) conversation.add_message(false, input);
  for (const auto& item : array_in(input)) add_openai_item(item, conversation);
  const auto& choice = member(body, "tool_choice");
  if (choice == "required") conversation.choice = Conversation::Choice::some_tool;
  if (choice == "none") conversation.choice = Conversation::Choice::no_tool;
  conversation.demanded_tool = text_in(member(function_in(choice), "name"));
  const auto& of_chat = member(body, "response_format");
  const auto& format = of_chat.is_null() ? member(member(body, "text"), "format") : of_chat;
  conversation.answer_schema = &member(of_chat.is_null() ? format : member(format, "json_schema"), "schema");
  conversation.wants_json = member(format, "type") == "json_object";
  return conversation;
}

}  // namespace brownout
