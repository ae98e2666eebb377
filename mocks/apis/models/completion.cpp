#include "mocks/apis/models/completion.hpp"

#include <algorithm>

#include <boost/json/serialize.hpp>

#include "mocks/http/event_stream.hpp"

namespace brownout {

RouteSpec ModelApi::model_route(std::string_view endpoint, std::string_view request, bool found_by_pattern) {
  RouteSpec route = ready_route(endpoint, request);
  route.replies = {{.turn = Turn{}}};
  route.is_model = true;
  route.found_by_api = !found_by_pattern;
  return route;
}

Completion ModelApi::completion(const ApiRequest& request, const Turn* turn) const {
  return {turn && turn->is_scripted ? *turn : react_to(conversation_in(request.parsed)), request.parsed,
          request.id, may_stream(request.parsed)};
}

std::vector<float> embedding_of(const boost::json::value& input, const boost::json::value& dimensions) {
  Random random(digest(serialize(input)));
  std::vector<float> numbers(dimensions.is_int64() ? std::clamp<std::int64_t>(dimensions.get_int64(), 1, 4096)
                                                   : 8);
  std::ranges::generate(numbers, [&] { return static_cast<float>(random.fraction() * 2 - 1); });
  return numbers;
}

boost::json::array list_of(boost::json::value only) {
  boost::json::array list;
  list.push_back(std::move(only));
  return list;
}

std::string typed_event(const boost::json::object& data) {
  return format_event(data.at("type").as_string(), boost::json::serialize(data));
}

Completion::Completion(Turn said, const ParsedRequest& parsed, std::string reply_id, bool as_stream)
    : turn(std::move(said)),
      id(std::move(reply_id)),
      model(parsed.field("json.model").value_or("")),
      streams(as_stream),
      input_tokens(tokens_in(parsed.request().body_bytes)),
      output_tokens(tokens_in(calls_tool() ? turn.tool.size() + turn.arguments.size() : turn.text.size())) {}

std::vector<std::string_view> Completion::pieces() const {
  std::vector<std::string_view> found;
  for (std::string_view rest = calls_tool() ? turn.arguments : turn.text; !rest.empty();) {
    found.push_back(rest.substr(0, rest.find_first_of(" ,:", 1)));
    rest.remove_prefix(found.back().size());
  }
  return found;
}

Reply Completion::whole(const boost::json::value& body) const {
  Reply reply = json_reply(200, boost::json::serialize(body));
  reply.tokens = input_tokens + output_tokens;
  return reply;
}

Reply Completion::stream(std::string events) const {
  Reply reply = event_stream(std::move(events));
  reply.tokens = input_tokens + output_tokens;
  return reply;
}

}  // namespace brownout
