#pragma once

#include <string>
#include <vector>

#include "core/base/json_path.hpp"
#include "mocks/spec.hpp"

namespace brownout {

/// What a request to a model offers and has heard so far, whichever API it is in. It points into the request.
struct Conversation {
  struct Tool {
    std::string_view name;
    const boost::json::value* schema;
    std::string_view description;
  };
  struct Item {
    enum class Kind { prompt, answer, call, result };

    Kind kind;
    const boost::json::value* content = nullptr;  ///< of a prompt, or the arguments of a call
    std::string_view id;  ///< of a call and its result; empty where the API pairs them by their tool
    std::string_view tool;
  };
  enum class Choice { free, some_tool, no_tool };
  /// Where the real API wants the result of a call.
  enum class Pairing { unchecked, anywhere, next };

  void add_message(bool is_models, const boost::json::value& content) {
    items.push_back({is_models ? Item::Kind::answer : Item::Kind::prompt, &content});
  }
  void add_call(std::string_view id, std::string_view tool, const boost::json::value& arguments) {
    items.push_back({Item::Kind::call, &arguments, id, tool});
  }
  void add_result(std::string_view id, std::string_view tool = "") {
    items.push_back({Item::Kind::result, nullptr, id, tool});
  }

  std::vector<Tool> tools;
  std::vector<Item> items;
  std::string instructions;
  Pairing pairing = Pairing::next;
  bool is_kept_by_server = false;  ///< so it may hold only what is new
  std::string_view previous;       ///< the id of the reply that it goes on from
  Choice choice = Choice::free;
  std::string_view demanded_tool;
  const boost::json::value* answer_schema = nullptr;
  bool wants_json = false;
  bool wants_bare_word = false;  ///< of an enum, without quotes
};

/// With arguments that fit its schema.
ToolCall call_of(const Conversation::Tool& tool);

/// The first of these members that is not null, for APIs that spell a name in several ways.
const boost::json::value& first_member(const boost::json::value& value,
                                       std::initializer_list<std::string_view> keys);

/// Of a chat completion, a response, or Ollama's chat.
Conversation openai_conversation(const boost::json::value& body);

}  // namespace brownout
