#include "mocks/apis/models/completion.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "core/base/text.hpp"
#include "mocks/apis/models/model_request.hpp"
#include "mocks/http/event_stream.hpp"

namespace brownout {

RouteSpec ModelApi::model_route(std::string_view endpoint, std::string_view request, bool found_by_pattern) {
  RouteSpec route = ready_route(endpoint, request);
  route.replies = {{.turn = Turn{}}};
  route.is_model = true;
  route.found_by_api = !found_by_pattern;
  return route;
}

RouteSpec ModelApi::conversation_route(std::string_view endpoint, std::string_view request,
                                       bool found_by_pattern) {
  RouteSpec route = model_route(endpoint, request, found_by_pattern);
  route.converses = true;
  return route;
}

std::optional<Api::Refusal> ModelApi::admit(const ApiRequest& request, int /*exchange*/) const {
  constexpr std::size_t longest_id = 80;
  if (!request.model || !request.is_mock) return std::nullopt;
  const ModelProgress& progress = request.model->progress();
  if (!progress.unasked.empty()) {
    return Refusal{error(400, lacks_call(clip(progress.unasked, longest_id)), request.parsed),
                   "it holds a tool's result that belongs to no call"};
  }
  if (progress.unanswered.empty()) return std::nullopt;
  return Refusal{error(400, lacks_result(clip(progress.unanswered.front(), longest_id)), request.parsed),
                 "it holds a tool call that has no result"};
}

Reply ModelApi::answer(const ApiRequest& request) const {
  return request.model ? request.model->reply_with(request.model->good_turn()) : answer_otherwise(request);
}

Reply reply_to_input(const ParsedRequest& parsed, const boost::json::value& body) {
  Reply reply = json_reply(200, as_json(body));
  reply.tokens = input_tokens_of(parsed);
  return reply;
}

Reply token_count(const boost::json::value& body) {
  Reply reply = json_reply(200, as_json(body));
  reply.tokens = 0;
  return reply;
}

std::vector<float> embedding_of(const boost::json::value& input, const boost::json::value& dimensions) {
  Random random(digest(as_json(input)));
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
  return format_event(data.at("type").as_string(), as_json(data));
}

Completion::Completion(const Turn& said, const ParsedRequest& parsed, std::string reply_id,
                       std::string_view call_prefix, bool as_stream)
    : request(parsed),
      stop(said.stop),
      id(std::move(reply_id)),
      model(parsed.field("json.model").value_or("")),
      streams(as_stream),
      input_tokens(input_tokens_of(parsed)) {
  for (const auto& [tool, arguments] : said.calls) {
    // A script's broken arguments come as a string, and those that were cut off as none.
    const auto otherwise = is_finished() ? boost::json::value(arguments) : boost::json::object{};
    parts.push_back(
        {parts.size(),
         fmt::format("{}{}{}", call_prefix, id, parts.empty() ? "" : std::to_string(parts.size())), tool,
         arguments, parse_json(arguments).value_or(otherwise)});
  }
  if (parts.empty()) parts.push_back({.content = said.text});
  for (const Part& part : parts) output_tokens += tokens_in(part.tool.size() + part.content.size());
}

std::vector<std::string_view> Completion::Part::pieces() const {
  std::vector<std::string_view> found;
  for (std::string_view rest = content; !rest.empty();) {
    found.push_back(rest.substr(0, rest.find_first_of(" ,:", 1)));
    rest.remove_prefix(found.back().size());
  }
  return found;
}

std::string_view Completion::stop_reason(const StopReasons& words) const {
  if (is_finished()) return calls_tool() ? words.called : words.answered;
  return stop == Turn::Stop::length ? words.length : words.content_filter;
}

Reply Completion::whole(const boost::json::value& body) const {
  Reply reply = json_reply(200, as_json(body));
  reply.tokens = total_tokens();
  return reply;
}

Reply Completion::stream(std::string events) const {
  Reply reply = event_stream(std::move(events));
  reply.tokens = total_tokens();
  return reply;
}

}  // namespace brownout
