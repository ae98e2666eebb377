#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <boost/json/value.hpp>

#include "mocks/apis/api.hpp"
#include "mocks/apis/models/conversation.hpp"
#include "mocks/routing/parsed_request.hpp"

namespace brownout {

/// What the dialects share of one answer by a model.
struct Completion {
  Completion(Turn said, const ParsedRequest& parsed, std::string reply_id, bool as_stream);

  bool calls_tool() const { return !turn.tool.empty(); }
  /// The text, or the tool's arguments, in the pieces that a stream sends.
  std::vector<std::string_view> pieces() const;

  Reply whole(const boost::json::value& body) const;
  Reply stream(std::string events) const;

  Turn turn;
  std::string id;
  std::string model;
  bool streams;
  int input_tokens;
  int output_tokens;
};

/// What the APIs of models share.
class ModelApi : public Api {
 public:
  bool is_model() const final { return true; }
  bool may_stream(const ParsedRequest& parsed) const override {
    return parsed.field("json.stream") == "true";
  }
  std::size_t turns_in(const ParsedRequest& parsed) const final { return conversation_in(parsed).turns; }

 protected:
  /// One that is found by its pattern competes with the user's own routes.
  static RouteSpec model_route(std::string_view endpoint, std::string_view request, bool found_by_pattern);
  /// The script's turn, or else a reaction.
  Completion completion(const ApiRequest& request, const Turn* turn) const;
  virtual Conversation read_conversation(const boost::json::value& body) const = 0;

 private:
  Conversation conversation_in(const ParsedRequest& parsed) const {
    return parsed.json() ? read_conversation(*parsed.json()) : Conversation{};
  }
};

/// The usual rule of thumb: four bytes make a token.
inline int tokens_in(std::uint64_t bytes) { return static_cast<int>((bytes + 3) / 4); }

/// The same input always gives the same vector.
std::vector<float> embedding_of(const boost::json::value& input, const boost::json::value& dimensions);

boost::json::array list_of(boost::json::value only);

/// An event that is named after its `type` field.
std::string typed_event(const boost::json::object& data);

}  // namespace brownout
