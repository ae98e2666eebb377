#pragma once

#include "mocks/apis/models/conversation.hpp"

namespace brownout {

/// Of a chat completion, or of a response.
Conversation openai_conversation(const boost::json::value& body);

/// A request may name an earlier response in place of the conversation so far, so its id says how far that
/// had come.
std::string with_turn_in_it(const std::string& id, std::size_t turn);

}  // namespace brownout
