#include "core/identity/flatten.hpp"

#include <algorithm>
#include <array>

#include "core/base/json_path.hpp"
#include "core/base/random.hpp"
#include "core/base/strings.hpp"
#include "core/identity/multipart.hpp"
#include "core/identity/usual_fields.hpp"
#include "core/secrets/names.hpp"

namespace brownout {
namespace {

namespace json = boost::json;

const json::string* text_at(const json::value& value, std::string_view path) {
  const auto* field = find_field(value, path);
  return field ? field->if_string() : nullptr;
}

/// The word before the first bracket of a GraphQL document; empty for any other text.
std::string_view graphql_keyword(std::string_view document) {
  document = trimmed(document);
  if (!document.ends_with('}')) return "";
  if (document.starts_with('{')) return "query";
  const auto word = document.substr(0, document.find_first_of(" ({\n\t"));
  return word == "query" || word == "mutation" || word == "subscription" || word == "fragment" ? word : "";
}

bool asks_a_model(std::string_view last_segment, const json::value& body) {
  constexpr std::array<std::string_view, 5> endings{"completions", "responses", "embeddings", "messages",
                                                    "count_tokens"};
  if (last_segment == "chat" || last_segment == "generate" || last_segment == "embed")
    return text_at(body, "model") &&
           (find_field(body, "messages") || find_field(body, "prompt") || find_field(body, "input"));
  if (last_segment == "converse" || last_segment == "converse-stream")
    return find_field(body, "messages") != nullptr;
  constexpr std::array<std::string_view, 4> verbs{":generateContent", ":streamGenerateContent",
                                                  ":batchEmbedContents", ":countTokens"};
  if (std::ranges::count(endings, last_segment) > 0) return text_at(body, "model") != nullptr;
  return std::ranges::any_of(verbs, [&](std::string_view verb) { return last_segment.ends_with(verb); });
}

/// Lines that are each JSON, as log shippers send them.
std::optional<json::value> json_lines(std::string_view body) {
  if (!body.starts_with('{')) return std::nullopt;
  json::array lines;
  for (const auto line : split(body, '\n')) {
    auto value = parse_json(line);
    if (!value) return std::nullopt;
    lines.push_back(std::move(*value));
  }
  return json::value(std::move(lines));
}

/// The longest list that lies in no other. One of objects goes before one of plain values.
const json::array* main_list(const json::value& value) {
  if (!value.is_object()) return value.if_array();
  const auto rank = [](const json::array* list) {
    return list && !list->empty() ? std::pair(list->front().is_structured(), list->size())
                                  : std::pair(false, std::size_t{0});
  };
  const json::array* best = nullptr;
  for (const auto& field : value.get_object()) {
    if (const auto* list = main_list(field.value()); rank(list) > rank(best)) best = list;
  }
  return best;
}

std::vector<std::uint64_t> items_of(const json::value& document) {
  constexpr std::size_t most_items = 1000;
  const json::array* list = main_list(document);
  if (!list) return {digest(as_json(document))};
  std::vector<std::uint64_t> items;
  if (list->size() > most_items) return items;
  items.reserve(list->size());
  for (const auto& item : *list) items.push_back(digest(as_json(item)));
  return items;
}

class Flattener {
 public:
  Flattener(const FieldHints& hints, std::chrono::system_clock::time_point now) : hints_(hints), now_(now) {}

  FlatRequest flatten(const DecodedRequest& request) {
    flat_.fields.fields.reserve(request.segments.size() + request.query.size() + 1);
    flat_.fields.segments = request.segments.size();
    add_headers(request.headers);
    for (std::size_t i = 0; i < request.segments.size(); ++i)
      add("path." + std::to_string(i), request.segments[i], FieldRole::segment);
    for (const auto& [name, value] : request.query) add_named("query." + name, value);
    in_body_ = true;
    if (!request.body.empty()) add_body(request);
    return std::move(flat_);
  }

 private:
  static constexpr std::size_t most_fields = 256;
  static constexpr std::size_t longest_name = 128;
  static constexpr std::size_t longest_action = 40;

  void add_headers(const Pairs& headers) {
    std::uint64_t conditions = 0;
    for (const auto& [name, value] : headers) {
      const std::string_view text = value;
      if (is_condition_header(name)) {
        // Without its parameters, since a multipart boundary is one.
        conditions += digest(text.substr(0, text.find(';')));
        if (iequals(name, "Content-Type")) content_type_ = text;
      } else if (is_key_name(name)) {
        // The IETF draft puts quotes around it.
        const bool quoted = text.size() >= 2 && text.starts_with('"') && text.ends_with('"');
        take_key(quoted ? text.substr(1, text.size() - 2) : text);
      } else if (iequals(name, "Range") || iequals(name, "Last-Event-ID")) {
        add("header.Range", text, FieldRole::range);
      } else if (iequals(name, "X-Amz-Target") || iequals(name, "SOAPAction")) {
        add("header.action", text, FieldRole::action);
      } else if (is_credential_name(name)) {
        add("header." + lower(name), text.substr(text.find(' ') + 1), FieldRole::credential);
      }
    }
    if (conditions != 0) flat_.fields.fields.push_back({"header", conditions, FieldRole::condition});
  }

  void add_body(const DecodedRequest& request) {
    flat_.fields.only_reads = content_type_ == "application/x-git-upload-pack-request";
    if (request.json && !request.segments.empty() && asks_a_model(request.segments.back(), *request.json))
      flat_.fields.only_reads = flat_.fields.asks_model = true;
    if (request.digest_of_long_body != 0) return add("body", token(request.digest_of_long_body));
    if (request.json) return add_document(*request.json);
    if (const auto lines = json_lines(request.body)) return add_document(*lines);
    const auto parts = parts_of(request.body, content_type_);
    flat_.fields.body_parses = !parts.empty() && trimmed(request.body).ends_with("--");
    for (const Part& part : parts) {
      if (part.is_file()) add("form." + dotted(part.name), token(digest(part.content, digest(part.head))));
    }
    for (const auto& [name, value] : request.form) {
      // AWS's older services take everything at one path.
      name == "Action" ? add("form.Action", value, FieldRole::action)
                       : add_named("form." + dotted(name), value);
    }
    if (parts.empty() && request.form.empty()) add("body", request.body);
  }

  void add_document(const json::value& document) {
    flat_.fields.body_parses = document.is_structured();
    flat_.fields.items = items_of(document);
    note_protocol(document);
    const auto in_list = [](const std::string& name) { return has_digit(name); };
    if (std::ranges::none_of(hints_.ignored, in_list)) return add_json(document, "json");
    // The items of a list share one name here, so one that is ignored by its number has to go first.
    json::value kept = document;
    for (const std::string_view name : hints_.ignored) {
      if (name.starts_with("json.")) erase_field(kept, name.substr(name.find('.') + 1));
    }
    add_json(kept, "json");
  }

  void note_protocol(const json::value& document) {
    RequestFields& request = flat_.fields;
    const bool is_batch = document.is_array() && !document.get_array().empty();
    const json::value& one = is_batch ? document.get_array().front() : document;
    const auto* query = text_at(document, "query");
    if (const auto* method = text_at(one, "method"); method && text_at(one, "jsonrpc")) {
      add("json.method()", *method, FieldRole::action);
      request_id_ = is_batch ? "json[].id" : "json.id";
      // Without an id it is a notification, whose reply nobody reads.
      if (find_field(one, "id")) request.protocol = Protocol::json_rpc;
    } else if (const auto keyword = query ? graphql_keyword(*query) : ""; !keyword.empty()) {
      const auto* name = text_at(document, "operationName");
      add("json.query()", name ? name->subview() : query->subview(0, query->find_first_of("({", 1)),
          FieldRole::action);
      request.protocol = Protocol::graphql;
      request.only_reads = keyword == "query";
    }
  }

  /// The items of a list share their names, so the fields are as few as those of its schema.
  void add_json(const json::value& value, const std::string& name) {
    if (value.is_object() && !value.get_object().empty()) {
      for (const auto& field : value.get_object())
        add_json(field.value(), name + "." + std::string(field.key()));
    } else if (value.is_array() && !value.get_array().empty()) {
      const std::string item_name = name + "[]";
      for (const auto& item : value.get_array()) add_json(item, item_name);
    } else if (name != request_id_) {
      add_named(name, as_text(value));
    }
  }

  void add_named(const std::string& name, std::string_view value) {
    // A body of any bytes reads as a form with one long name.
    if (name.size() > longest_name) return add(name, value);
    const bool is_key = is_key_name(name) && !hints_.names_its_key && name.find("[]") == std::string::npos;
    if (is_key) return take_key(value);
    add(name, value,
        is_stamp_name(name) || is_current_time(value, now_) ? FieldRole::stamp : FieldRole::content);
  }

  void take_key(std::string_view value) {
    if (flat_.key.empty()) flat_.key = value;
  }

  bool is_ignored(std::string_view name) const {
    return std::ranges::any_of(hints_.ignored, [&](std::string_view ignored) {
      if (!name.starts_with(ignored)) return false;
      return name.size() == ignored.size() || name[ignored.size()] == '.' || name[ignored.size()] == '[';
    });
  }

  void add(std::string name, std::string_view text, FieldRole role = FieldRole::content) {
    if (is_ignored(name)) return;
    if (role == FieldRole::action) flat_.fields.action = trimmed(text.substr(0, longest_action));
    auto& fields = flat_.fields.fields;
    const std::uint64_t value = digest(text);
    if (name.size() > longest_name) name = name.substr(0, longest_name) + token(digest(name));
    // The latest first, since the items of a list come together.
    const auto known =
        std::find_if(fields.rbegin(), fields.rend(), [&](const Field& field) { return field.name == name; });
    if (known != fields.rend()) {
      known->value = mix(known->value, value);
    } else if (fields.size() < most_fields) {
      fields.push_back({std::move(name), value, role, in_body_});
    } else {
      if (fields.size() == most_fields) fields.push_back({"others", 0, FieldRole::content, in_body_});
      if (role != FieldRole::stamp) fields.back().value += mix(digest(name), value);
    }
  }

  const FieldHints& hints_;
  std::chrono::system_clock::time_point now_;
  FlatRequest flat_;
  std::string_view content_type_;
  std::string_view request_id_;  ///< the field that the protocol numbers its requests by
  bool in_body_ = false;
};

}  // namespace

FlatRequest flatten(const DecodedRequest& request, const FieldHints& hints,
                    std::chrono::system_clock::time_point now) {
  return Flattener(hints, now).flatten(request);
}

std::string dotted(std::string_view form_name) {
  std::string name(form_name);
  std::erase(name, ']');
  std::ranges::replace(name, '[', '.');
  return name;
}

}  // namespace brownout
