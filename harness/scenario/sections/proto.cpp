#include "harness/scenario/sections/proto.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/base/json_path.hpp"
#include "core/base/placeholders.hpp"
#include "core/base/text.hpp"
#include "mocks/grpc/bodies.hpp"
#include "mocks/grpc/grpc_api.hpp"
#include "mocks/grpc/health.hpp"
#include "mocks/grpc/message_fields.hpp"
#include "mocks/http/grpc_frames.hpp"

namespace brownout {
namespace {

std::vector<std::filesystem::path> paths_in(Table& table, std::string_view key) {
  std::vector<std::filesystem::path> paths;
  for (const Node* item : table.items(key))
    paths.push_back(item->resolve(table.text_of(*item, key).value_or("")));
  return paths;
}

/// Protobuf counts a tab as up to eight columns.
Span span_of_place(const BadProto::Place& place) {
  const auto source = make_source(place.file, place.text);
  std::size_t offset = source->line_starts[std::min<std::size_t>(place.line, source->line_starts.size() - 1)];
  for (int column = 0; column < place.column && offset < place.text.size() && place.text[offset] != '\n';)
    column += place.text[offset++] == '\t' ? 8 - column % 8 : 1;
  return {source, offset, 1};
}

/// What a placeholder will be is not known yet, so a stand-in takes the place of each text that has one.
void fill_placeholders(boost::json::value& value, const boost::json::value& stand_in) {
  const auto is_open = [](const boost::json::value& one) { return !placeholders(text_in(one)).empty(); };
  if (is_open(value)) {
    value = stand_in;
  } else if (auto* object = value.if_object()) {
    for (auto& field : *object) fill_placeholders(field.value(), stand_in);
  } else if (auto* list = value.if_array()) {
    list->erase(std::remove_if(list->begin(), list->end(), is_open), list->end());
    for (auto& item : *list) fill_placeholders(item, stand_in);
  }
}

/// Empty if it fits.
std::string misfit_of(const std::string& json, const MessageType& type) {
  const auto written = parse_json(json);
  if (!written) return placeholders(json).empty() ? "it is no JSON" : "";
  std::string first_cause;
  // A null fits any field that is not required.
  for (const auto& stand_in : {boost::json::value(), boost::json::value("0")}) {
    auto value = *written;
    fill_placeholders(value, stand_in);
    try {
      type.from_json(as_json(value), MessageType::UnknownFields::refuse);
      return "";
    } catch (const std::invalid_argument& cause) {
      if (first_cause.empty()) first_cause = cause.what();
    }
  }
  return first_cause;
}

/// A request is compared as protobuf writes it, with enums by name. Empty if that is how `match` has it.
std::string misspelling_in(const boost::json::value& match, const MessageType& type) {
  try {
    const auto json = type.to_json(type.from_json(as_json(match), MessageType::UnknownFields::ignore));
    const auto message = parse_json(json.value_or(""));
    return !message || message_has(*message, match) ? "" : *json;
  } catch (const std::invalid_argument&) {
    // It may lack fields that are required.
    return "";
  }
}

std::string fields_advice(const MessageType& type) {
  const auto names = type.field_names();
  return names.empty() ? "it has no fields" : fmt::format("its fields are {}", fmt::join(names, ", "));
}

}  // namespace

void read_proto(Table& table, UpstreamSpec& upstream) {
  const auto roots = paths_in(table, "proto_path");
  if (!table.has("proto")) {
    if (!roots.empty())
      table.report_error("proto_path", "there is no `proto` whose imports it could find",
                         R"(add proto = "shop.proto")");
    return;
  }
  GrpcSchema schema;
  bool has_failed = false;
  for (const Node* item : table.items("proto")) {
    try {
      schema.add(item->resolve(table.text_of(*item, "proto").value_or("")), roots);
    } catch (const BadProto& error) {
      has_failed = true;
      const bool has_line = !error.place->text.empty();
      table.report_error_at(has_line ? span_of_place(*error.place) : item->span, error.what(), *error.advice);
    }
  }
  if (!has_failed && schema.methods().empty())
    table.report_error("proto", "these files have no service with a method",
                       "name the file that has the `service`");
  upstream.grpc = std::make_shared<GrpcApi>(std::move(schema));
}

std::map<std::string_view, std::string> route_names_of_methods(const UpstreamSpec& upstream) {
  const auto& methods = grpc_api_of(upstream).schema().methods();
  std::map<std::string, int> uses;
  for (const auto& [path, method] : methods) {
    ++uses[method.name];
    ++uses[method.service + "/" + method.name];
  }
  std::map<std::string_view, std::string> names;
  for (const auto& [path, method] : methods) {
    std::string& name = names[path] = method.service + "/" + method.name;
    name = uses[method.name] == 1 ? method.name : uses[name] == 1 ? name : path.substr(1);
    std::ranges::replace_if(name, [](char c) { return c == '/' || c == '.'; }, '_');
  }
  return names;
}

const GrpcMethod* method_named_in(const Node& route, const UpstreamSpec& upstream) {
  const GrpcSchema& schema = grpc_api_of(upstream).schema();
  if (const Node* request = route.find("request"))
    return schema.method_at(
        trimmed(request->text.substr(std::min(request->text.find('/'), request->text.size()))));
  const Node* wanted = route.find("method");
  if (!wanted || wanted->text.empty()) return nullptr;
  const GrpcMethod* found = nullptr;
  for (const auto& [path, method] : schema.methods()) {
    if (path != wanted->text && !path.ends_with("/" + wanted->text) && !path.ends_with("." + wanted->text))
      continue;
    if (std::exchange(found, &method)) return nullptr;
  }
  return found;
}

Reply default_reply_of(const GrpcMethod& method) {
  if (method.path == grpc_health::check) return json_reply(200, std::string(grpc_health::serving_json));
  auto message = parse_json(method.reply.least_json()).value_or(boost::json::object());
  if (message.is_object() && method.reply.has_text_field("id")) message.get_object()["id"] = "{{id}}";
  // A stream needs several messages in order to be cut between two.
  const bool is_download = method.gives_stream && !method.takes_stream;
  return json_reply(200, is_download ? as_json(boost::json::array(3, message)) : as_json(message));
}

void make_route_of(const GrpcMethod& method, RouteSpec& route, bool has_table) {
  route.method = &method;
  route.pattern = RoutePattern::parse("POST " + method.path);
  route.replies = {{.reply = default_reply_of(method)}};
  route.guessed = !has_table;
  route.effect = route.guessed && method.intent == Intent::creates;
  if (!route.effect) return;
  route.idempotency = Idempotency::key;
  guess_key_of(route);
}

void guess_key_of(RouteSpec& route) {
  // Google's guide to APIs has a method drop the repeats of a request with this field.
  route.key_is_guessed = route.key.empty() && route.idempotency == Idempotency::key &&
                         route.method->request.has_text_field("request_id");
  if (route.key_is_guessed) route.key = route.method->name + " {{json.request_id}}";
}

void check_method_key(Table& table, const RouteSpec& route, const UpstreamSpec& upstream) {
  if (!upstream.grpc) return;
  table.at_most_one_of({"request", "method"});
  const auto wanted = table.text("method");
  if (route.method || table.has("request") || table.has("tool") || !route.endpoint.empty()) return;
  table.give_up();
  // Its files have had their error.
  if (upstream.grpc->schema().methods().empty()) return;
  std::vector<std::string> names;
  for (const auto& [path, name] : route_names_of_methods(upstream)) {
    const GrpcMethod& method = *upstream.grpc->schema().method_at(path);
    names.push_back(wanted && name != method.name ? method.service + "/" + method.name : name);
  }
  const std::string name = wanted.value_or(route.name.substr(upstream.name.size() + 1));
  table.report_error(
      "method", fmt::format("the `proto` of {} has no single method {}", upstream.name, name),
      suggestion(name, names) + (wanted ? "" : R"( A route with another name needs method = "Name")"));
}

void check_reply_fits(Table& table, const ReplySpec& spec, const GrpcMethod& method) {
  constexpr std::array<std::string_view, 4> keys{"json", "body", "file", "events"};
  const auto* key = std::ranges::find_if(keys, [&](std::string_view one) { return table.has(one); });
  // The body of an error is its message, and one that is gRPC already is sent as it is.
  if (key == keys.end() || spec.reply.status >= 300 || is_grpc(spec.reply.headers)) return;
  if (spec.events && !method.gives_stream)
    return table.report_error(*key, fmt::format("{} returns one message, and no stream", method.name),
                              "write it as `json`");
  std::vector<std::string> messages;
  if (spec.events) {
    std::ranges::transform(*spec.events, std::back_inserter(messages), &EventSpec::data);
  } else {
    messages = json_messages_of(spec.reply, method);
  }
  for (std::size_t i = 0; i < messages.size(); ++i) {
    const auto cause = misfit_of(messages[i], method.reply);
    if (cause.empty()) continue;
    const Node& node = spec.events ? *table.items(*key)[i] : *table.find(*key);
    return table.report_error_at(node.span,
                                 fmt::format("this reply is no {}: {}", method.reply.name(), cause),
                                 fields_advice(method.reply));
  }
}

void check_request_fields(Table& table, const RouteSpec& route) {
  const MessageType& type = route.method->request;
  if (table.has("batch"))
    table.report_error("batch", "a method of gRPC cannot be a `batch`", "leave this key out");
  const auto check = [&](std::string_view key, std::string_view path) {
    if (route.method->takes_stream && is_digits(path.substr(0, path.find('.')))) return;
    if (type.may_have(path)) return;
    table.report_error(key, fmt::format("{} has no field {}", type.name(), path), fields_advice(type));
  };
  const auto match = parse_json(route.match.json).value_or(nullptr);
  for (const auto& field : object_in(match)) {
    check("match", field.key());
    const boost::json::object one{{field.key(), field.value()}};
    if (const auto seen = type.may_have(field.key()) ? misspelling_in(one, type) : ""; !seen.empty())
      table.report_error("match",
                         fmt::format("no request has {} spelled in this way", std::string_view(field.key())),
                         "such a message is seen as " + clip(seen, 300));
  }
  for (const auto& [key, pattern] :
       {std::pair{"ref", route.ref}, {"key", route.key}, {"target", route.target}}) {
    for (const std::string& name : placeholders(pattern)) {
      if (name.starts_with("json.")) check(key, std::string_view(name).substr(name.find('.') + 1));
    }
  }
}

}  // namespace brownout
