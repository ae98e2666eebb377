#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <boost/json/value.hpp>

#include "mocks/routing/parsed_request.hpp"

namespace brownout {

/// What the dialects share of one answer by a model.
struct Completion {
  Completion(const Turn& said, const ParsedRequest& parsed, std::string reply_id);

  bool calls_tool() const { return !turn.tool.empty(); }
  /// The text, or the tool's arguments, in the pieces that a stream sends.
  std::vector<std::string_view> pieces() const;

  Reply whole(const boost::json::value& body) const;
  Reply stream(std::string events) const;

  const Turn& turn;
  std::string id;
  std::string model;
  bool streams;
  int input_tokens;
  int output_tokens;
};

bool asks_for_stream(const ParsedRequest& parsed);

/// An event that is named after its `type` field.
std::string typed_event(const boost::json::object& data);

}  // namespace brownout
