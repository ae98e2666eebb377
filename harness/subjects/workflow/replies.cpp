#include "harness/subjects/workflow/replies.hpp"

#include <algorithm>

#include <brownout/resilience/http.hpp>
#include <fmt/format.h>

#include "core/base/json_path.hpp"
#include "core/base/strings.hpp"

namespace brownout {
namespace {

using resilience::Error;

bool has_type(const Pairs& headers, std::string_view type) {
  return lower(find_header(headers, "Content-Type").value_or("")).find(type) != std::string::npos;
}

std::vector<EventSpec> events_in(std::string_view stream) {
  std::vector<EventSpec> events;
  std::optional<EventSpec> open;
  for (auto end = stream.find('\n'); end != std::string_view::npos; end = stream.find('\n')) {
    const std::string_view line = trimmed(stream.substr(0, end));
    stream.remove_prefix(end + 1);
    if (line.empty() && open) events.push_back(*std::exchange(open, std::nullopt));
    const bool is_name = line.starts_with("event:");
    if (!is_name && !line.starts_with("data:")) continue;
    if (!open) open.emplace();
    (is_name ? open->name : open->data) += trimmed(line.substr(line.find(':') + 1));
  }
  return events;
}

bool is_whole_answer(const std::vector<EventSpec>& events) {
  const auto readable = [](const EventSpec& event) {
    return event.data == "[DONE]" || parse_json(event.data);
  };
  if (events.empty() || !std::ranges::all_of(events, readable)) return false;
  const EventSpec& last = events.back();
  return last.data == "[DONE]" || last.name == "message_stop" || last.name == "response.completed";
}

/// A stream of the user's own has no agreed last event, so it is held against the route's description.
bool is_as_described(const std::vector<EventSpec>& events, const ReplySpec& reply) {
  const auto alike = [](const EventSpec& got, const EventSpec& described) {
    return got.name == described.name && (!described.json || parse_json(got.data));
  };
  return reply.events && std::ranges::equal(events, *reply.events, alike);
}

bool is_whole_stream(const Reply& reply, const RouteSpec& route, bool proxied) {
  const std::vector<EventSpec> events = events_in(reply.body);
  const auto fits = [&](const ReplySpec& described) {
    return described.turn ? is_whole_answer(events) : is_as_described(events, described);
  };
  if (std::ranges::any_of(route.replies, fits)) return true;
  const auto streams = [&](const ReplySpec& described) {
    return described.turn || (described.events && !proxied);
  };
  return std::ranges::none_of(route.replies, streams);
}

/// What the route promises counts, not what the reply claims, or a maintenance page would pass for text.
bool promises_json(const RouteSpec& route) {
  return std::ranges::all_of(route.replies, [](const ReplySpec& described) {
    const Reply& reply = described.reply;
    const bool has_json =
        has_type(reply.headers, "json") && !reply.content().empty() && allows_body(reply.status);
    return described.turn || described.events || has_json;
  });
}

}  // namespace

std::optional<Error> status_error(const Reply& reply, resilience::Date now) {
  return resilience::reply_error({reply.status, reply.headers, reply.body}, now);
}

resilience::Result<boost::json::value> content_of(const Reply& reply, const RouteSpec& route, bool proxied) {
  if (!allows_body(reply.status) || route.pattern.method == "HEAD") return boost::json::value();
  if (has_type(reply.headers, "text/event-stream")) {
    if (!is_whole_stream(reply, route, proxied)) return Error::invalid_reply("the stream is not whole");
    return boost::json::value(reply.body);
  }
  if (auto json = parse_json(reply.body)) return std::move(*json);
  const bool claims_json = has_type(reply.headers, "json") && (!reply.body.empty() || promises_json(route));
  if (claims_json || (!proxied && promises_json(route)))
    return Error::invalid_reply("the reply is not valid JSON");
  return boost::json::value(reply.body);
}

std::string id_of(const boost::json::value& content, const RouteSpec& route, bool proxied) {
  const boost::json::value* id = find_field(content, "id");
  if (!id || !(id->is_string() || id->is_number())) return "";
  const auto promises_its_type = [id](const ReplySpec& described) {
    const auto example = parse_json(described.reply.content());
    const boost::json::value* promised = example ? find_field(*example, "id") : nullptr;
    return promised && promised->is_string() == id->is_string();
  };
  return proxied || std::ranges::any_of(route.replies, promises_its_type) ? as_text(*id) : "";
}

std::optional<Error> content_error(const boost::json::value& content, const StepSpec& step) {
  if (step.error_when && is_subset(parse_json(*step.error_when).value(), content)) {
    const std::string message = "the reply matches " + *step.error_when;
    // The same arguments would get the same answer, so a step that can correct them does so at once.
    return step.reflect ? Error::permanent("error_reply", message) : Error::invalid_reply(message);
  }
  for (const std::string& path : step.require) {
    const boost::json::value* field = find_field(content, path);
    if (!field || field->is_null()) return Error::invalid_reply(fmt::format(R"(the reply lacks "{}")", path));
  }
  return std::nullopt;
}

}  // namespace brownout
