#include <algorithm>

#include <fmt/format.h>

#include "core/base/schema_plain_values.hpp"
#include "core/base/text.hpp"
#include "core/secrets/names.hpp"
#include "harness/draft/credentials.hpp"
#include "harness/import/operation.hpp"

namespace brownout {
namespace {

/// The lowest status that is no error, with "2XX" and "default" for 200.
std::pair<int, SchemaPart> good_response(SchemaPart responses) {
  std::pair best{400, responses["none"]};
  for (const auto& [code, response] : object_in(*responses)) {
    const auto number = parse_json(code).value_or(nullptr);
    const auto status = iequals(code, "2XX") ? 200 : number.is_int64() ? number.get_int64() : 0;
    if (status >= 200 && status < best.first) best = {static_cast<int>(status), responses.with(response)};
  }
  return best.first < 400 ? best : std::pair{200, responses["default"]};
}

bool is_json_lines_type(std::string_view type) {
  const std::string name = bare_name(type.substr(0, type.find(';')));
  return name.ends_with("ndjson") || name.ends_with("jsonl") || name.ends_with("jsonlines") ||
         name.ends_with("jsonseq") || name.ends_with("streamjson");
}

bool is_json_type(std::string_view type) {
  return (lower(type).find("json") != std::string::npos && !is_json_lines_type(type)) || type == "*/*";
}

/// JSON if there is a choice. Null if there is none at all.
const boost::json::key_value_pair* chosen_type(const boost::json::object& types) {
  const auto* json = std::ranges::find_if(types, [](const auto& entry) { return is_json_type(entry.key()); });
  return json != types.end() ? json : types.empty() ? nullptr : types.begin();
}

ReplyContent swagger_content(Description& description, SchemaPart response, SchemaPart operation) {
  const SchemaPart schema = response["schema"];
  if (const auto* example = chosen_type(object_in(*response["examples"])))
    return {example->key(), example->value(), schema};
  if ((*schema).is_null()) return {.schema = schema};
  const auto& own = array_in(*description.field(operation, "produces"));
  const auto& produces = own.empty() ? array_in(*description.root()["produces"]) : own;
  const bool is_json = produces.empty() || std::ranges::any_of(produces, is_json_type, text_in);
  return {std::string(is_json ? "application/json" : text_in(produces.front())),
          description.sample_of(schema), schema};
}

/// As {"droplet": ...} is beside {"droplets": [...]}. The plain request is the one for a single item.
bool is_one_of_several(const boost::json::value& example, const boost::json::value& other) {
  return std::ranges::any_of(object_in(example), [&](const auto& field) {
    return field.value().is_object() && member(other, std::string(field.key()) + "s").is_array();
  });
}

/// A $ref may stand for the value itself, or for another example around it.
const boost::json::value& example_at(Description& description, SchemaPart written) {
  const SchemaPart found = description.resolve(written);
  const bool is_wrapped = text_in(*written["$ref"]).starts_with("#/components/examples/");
  return is_wrapped && !(*found["value"]).is_null() ? *description.resolve(found["value"]) : *found;
}

/// An example if there is one, and otherwise what the schema describes.
ReplyContent openapi_content(Description& description, SchemaPart response) {
  const auto* chosen = chosen_type(object_in(*response["content"]));
  if (!chosen) return {.schema = response["content"]};
  const SchemaPart media = description.resolve(response.with(chosen->value()));
  const SchemaPart schema = media[(*media["schema"]).is_null() ? "itemSchema" : "schema"];
  if (!(*media["example"]).is_null())
    return {chosen->key(), example_at(description, media["example"]), schema};
  const boost::json::value* best = nullptr;
  for (const auto& [name, example] : object_in(*media["examples"])) {
    const auto& value = example_at(description, description.resolve(media.with(example))["value"]);
    if (!value.is_null() && (!best || is_one_of_several(value, *best))) best = &value;
  }
  return {chosen->key(), best ? *best : description.sample_of(schema), schema};
}

/// Those that a client cannot go on without. An example of `Link` would have it page for ever.
Pairs needed_headers(Description& description, SchemaPart response) {
  Pairs headers;
  for (const auto& [name, written] : object_in(*response["headers"])) {
    const SchemaPart header = description.resolve(response.with(written));
    const std::string plain = lower(name);
    const bool is_needed =
        plain.ends_with("location") || plain == "etag" ||
        (*header["required"] == true && !plain.starts_with("content-") &&
         plain.find("next") == std::string::npos && plain != "link" && plain != "transfer-encoding");
    if (!is_needed || plain.empty() || !std::ranges::all_of(plain, is_name_character)) continue;
    const auto value = description.sample_of(
        (*header["example"]).is_null() && !(*header["schema"]).is_null() ? header["schema"] : header);
    if (value.is_primitive()) headers.emplace_back(name, Secrets().scrub(escape_controls(as_text(value))));
  }
  return headers;
}

/// A text is the example of the whole stream. A list has one item for each line.
std::string as_json_lines(const boost::json::value& value, std::string_view type) {
  if (value.is_string()) return as_text(value);
  const std::string lead = type.find("json-seq") == std::string_view::npos ? "" : "\x1e";
  std::string lines;
  for (const auto& item : value.is_array() ? value.get_array() : boost::json::array(1, value))
    lines.append(lead).append(as_json(item)).append("\n");
  return lines;
}

}  // namespace

std::pair<DraftReply, ReplyContent> good_reply_of(Description& description, SchemaPart operation) {
  const auto [status, written] =
      good_response(description.resolve(description.field(operation, "responses")));
  const SchemaPart response = description.resolve(written);
  const bool is_swagger = !(*description.root()["swagger"]).is_null();
  ReplyContent content = !allows_body(status) ? ReplyContent{.schema = response[""]}
                         : is_swagger         ? swagger_content(description, response, operation)
                                              : openapi_content(description, response);
  content.is_json = is_json_type(content.type);
  // An example of JSON is often written as a string.
  if (const auto inner = content.is_json ? parse_json(text_in(content.value)) : std::nullopt;
      inner && inner->is_structured())
    content.value = *inner;
  // Some examples of a list show only an item.
  if (content.value.is_object() && has_type(*description.resolve(content.schema), "array"))
    content.value = boost::json::array(1, content.value);
  return {{.status = status, .headers = needed_headers(description, response)}, content};
}

void finish_reply(DescribedOperation& operation, Description& description) {
  const ReplyContent& content = operation.content;
  if (content.type.empty()) return;
  const bool has_lines = is_json_lines_type(content.type);
  if (!content.is_json && !has_lines && !content.value.is_string())
    description.note(fmt::format("the body of {} {}, since its {} has no example as text",
                                 operation.route.method, operation.route.path, clip(content.type, 100)));
  Secrets secrets;
  exempt_unclear_names(secrets, content.value);
  DraftReply& reply = operation.route.replies.front();
  reply.body = text_without_credentials(content.is_json ? as_json(content.value)
                                        : has_lines     ? as_json_lines(content.value, content.type)
                                                        : std::string(text_in(content.value)),
                                        secrets);
  if (!content.id_field.empty()) put_placeholder(reply, content.id_field, content.id_placeholder);
  reply.headers.emplace_back("Content-Type", content.type.find('*') == std::string::npos
                                                 ? escape_controls(content.type)
                                             : content.is_json ? "application/json"
                                                               : "application/octet-stream");
}

}  // namespace brownout
