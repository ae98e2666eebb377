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
  /// Its text, or one of its calls.
  struct Part {
    std::size_t index = 0;
    std::string id;
    std::string tool;
    std::string content;           ///< the text, or the arguments
    boost::json::value arguments;  ///< for an API that does not send them as text

    bool is_call() const { return !tool.empty(); }
    /// As a stream sends its content.
    std::vector<std::string_view> pieces() const;
  };
  /// An API's words for why the model stopped.
  struct StopReasons {
    std::string_view answered, called, length, content_filter;
  };

  Completion(const Turn& said, const ParsedRequest& parsed, std::string reply_id,
             std::string_view call_prefix, bool as_stream);

  bool calls_tool() const { return parts.front().is_call(); }
  bool is_finished() const { return stop == Turn::Stop::finished; }
  std::string_view stop_reason(const StopReasons& words) const;
  int total_tokens() const { return input_tokens + output_tokens; }

  Reply whole(const boost::json::value& body) const;
  /// Every API's stream is server-sent events until its `encode`.
  Reply stream(std::string events) const;

  const ParsedRequest& request;
  std::vector<Part> parts;  ///< at least one
  Turn::Stop stop;
  std::string id;
  std::string model;
  bool streams;
  int input_tokens;
  int output_tokens = 0;
};

/// What the APIs of models share.
class ModelApi : public Api {
 public:
  bool is_model() const final { return true; }
  std::optional<Refusal> admit(const ApiRequest& request, int exchange) const final;
  bool may_stream(const ParsedRequest& parsed) const override {
    return parsed.field("json.stream") == "true";
  }
  Reply answer(const ApiRequest& request) const final;

  virtual Conversation read_conversation(const boost::json::value& body) const = 0;
  virtual Reply say(const Completion& said) const = 0;
  virtual std::string_view call_prefix() const { return "call_"; }
  /// By which a later request may go on from this reply. Empty if the API keeps no conversation.
  virtual std::string kept_id(const Completion& /*said*/) const { return ""; }
  virtual bool has_filter() const { return true; }
  /// So that they can fail to parse.
  virtual bool sends_arguments_as_text(const ParsedRequest& parsed) const = 0;

 protected:
  /// One that is found by its pattern competes with the user's own routes.
  static RouteSpec model_route(std::string_view endpoint, std::string_view request,
                               bool found_by_pattern = false);
  static RouteSpec conversation_route(std::string_view endpoint, std::string_view request,
                                      bool found_by_pattern = false);

  /// The reply of a ready route that takes no conversation.
  virtual Reply answer_otherwise(const ApiRequest& /*request*/) const { return {}; }
  /// Frameworks sort errors by their words, so these are like the real ones.
  virtual std::string lacks_result(const std::string& call) const { return call; }
  virtual std::string lacks_call(const std::string& result) const { return result; }
};

/// The usual rule of thumb: four bytes make a token.
inline int tokens_in(std::uint64_t bytes) { return static_cast<int>((bytes + 3) / 4); }
inline int input_tokens_of(const ParsedRequest& parsed) { return tokens_in(parsed.request().body_bytes); }
/// A reply that has used the tokens of its request, and made none.
Reply reply_to_input(const ParsedRequest& parsed, const boost::json::value& body);
/// Counting them uses none.
Reply token_count(const boost::json::value& body);

/// The same input always gives the same vector.
std::vector<float> embedding_of(const boost::json::value& input, const boost::json::value& dimensions);

boost::json::array list_of(boost::json::value only);

/// An event that is named after its `type` field.
std::string typed_event(const boost::json::object& data);

}  // namespace brownout
