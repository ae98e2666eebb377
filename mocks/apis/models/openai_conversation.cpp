#include "mocks/apis/models/openai_conversation.hpp"

#include <charconv>
#include <span>

namespace brownout {
namespace {

constexpr char turn_mark = 't';

/// A chat has the name and the schema one level deeper.
const boost::json::value& function_in(const boost::json::value& tool) {
  return member(tool, "function").is_object() ? member(tool, "function") : tool;
}

void go_on_from(std::string_view response_id, Conversation& conversation) {
  const auto digits = response_id.substr(response_id.rfind(turn_mark) + 1);
  std::from_chars(digits.data(), digits.data() + digits.size(), conversation.turns);
  for (const auto& tool :
       std::span(conversation.tools).first(std::min(conversation.turns, conversation.tools.size())))
    conversation.called.insert(tool.name);
}

}  // namespace

std::string with_turn_in_it(const std::string& id, std::size_t turn) {
  return id + turn_mark + std::to_string(turn);
}

Conversation openai_conversation(const boost::json::value& body) {
  Conversation conversation;
  for (const auto& tool : array_in(member(body, "tools"))) {
    if (member(tool, "type") == "function")
      conversation.tools.push_back(
          {text_in(member(function_in(tool), "name")), &member(function_in(tool), "parameters")});
  }
  go_on_from(text_in(member(body, "previous_response_id")), conversation);
  for (const auto& item : array_in(first_member(body, {"messages", "input"}))) {
    const bool is_call = member(item, "type") == "function_call";
    conversation.add_message(is_call || member(item, "role") == "assistant" ||
                             member(item, "type") == "reasoning");
    // Where the server keeps the conversation, the id of the call is all that tells how far it has come.
    if (member(item, "type") == "function_call_output" && conversation.turns == 0)
      go_on_from(text_in(member(item, "call_id")), conversation);
    if (is_call) conversation.called.insert(text_in(member(item, "name")));
    for (const auto& call : array_in(member(item, "tool_calls")))
      conversation.called.insert(text_in(member(function_in(call), "name")));
  }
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
