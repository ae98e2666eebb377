#pragma once

#include <set>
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
  };
  enum class Choice { free, some_tool, no_tool };

  /// Counts messages that follow each other, as a text and its calls do, as one turn.
  void add_message(bool is_models);

  std::vector<Tool> tools;
  std::set<std::string_view> called;
  std::size_t turns = 0;
  Choice choice = Choice::free;
  std::string_view demanded_tool;
  const boost::json::value* answer_schema = nullptr;
  bool wants_json = false;
  bool wants_bare_word = false;  ///< of an enum, without quotes
  bool model_spoke_last = false;
};

/// Calls the first tool that it has not called yet, and otherwise answers.
Turn react_to(const Conversation& conversation);

/// The first of these members that is not null, for APIs that spell a name in several ways.
const boost::json::value& first_member(const boost::json::value& value,
                                       std::initializer_list<std::string_view> keys);

}  // namespace brownout
