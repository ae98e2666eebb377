#include "mocks/apis/completion.hpp"

#include <algorithm>

#include <boost/json/serialize.hpp>

#include "mocks/http/event_stream.hpp"

namespace brownout {
namespace {

/// The usual rule of thumb: four bytes make a token.
int tokens_in(std::uint64_t bytes) { return static_cast<int>((bytes + 3) / 4); }

}  // namespace

bool asks_for_stream(const ParsedRequest& parsed) { return parsed.field("json.stream") == "true"; }

std::string typed_event(const boost::json::object& data) {
  return format_event(data.at("type").as_string(), boost::json::serialize(data));
}

Completion::Completion(const Turn& said, const ParsedRequest& parsed, std::string reply_id)
    : turn(said),
      id(std::move(reply_id)),
      model(parsed.field("json.model").value_or("")),
      streams(asks_for_stream(parsed)),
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
