#include "mocks/routing/parsed_request.hpp"

#include <algorithm>

#include "core/base/json_path.hpp"
#include "core/base/placeholders.hpp"
#include "core/base/strings.hpp"
#include "core/identity/decompress.hpp"
#include "core/identity/multipart.hpp"
#include "mocks/apis/api.hpp"
#include "mocks/grpc/message_fields.hpp"
#include "mocks/limits.hpp"

namespace brownout {
namespace {

bool is_named(std::string_view field, std::string_view name) {
  return field == name || dotted(field) == name;
}

std::string first_value(const Pairs& pairs, std::string_view name) {
  const auto found =
      std::ranges::find_if(pairs, [&](const auto& pair) { return is_named(pair.first, name); });
  return found == pairs.end() ? "" : found->second;
}

bool has_all(const Pairs& pairs, const Pairs& wanted) {
  return std::ranges::all_of(wanted, [&](const auto& one) {
    return std::ranges::any_of(pairs, [&](const auto& pair) {
      return pair.second == one.second && is_named(pair.first, one.first);
    });
  });
}

}  // namespace

ParsedRequest::ParsedRequest(const Request& request)
    : request_(request),
      target_(origin_form(request.head.target)),
      path_size_(std::min(target_.find('?'), target_.size())) {
  for (const auto segment : split(path(), '/')) segments_.push_back(percent_decoded(segment));
  if (!request.body.empty() && find_header(request.head.headers, "Content-Encoding"))
    decoded_ = decompressed(request.body, limits::body_in_memory);
}

const Pairs& ParsedRequest::query_fields() const {
  if (!query_fields_) query_fields_ = parse_query(query());
  return *query_fields_;
}

const Pairs& ParsedRequest::form_fields() const {
  // curl labels any body as a form, JSON too.
  if (!form_fields_) {
    const auto type = lower(find_header(request_.head.headers, "Content-Type").value_or(""));
    const bool is_form = (type.empty() || type.starts_with("application/x-www-form-urlencoded")) && !json();
    form_fields_ = is_form ? parse_query(body()) : Pairs{};
    for (const Part& part : parts_of(body(), type)) {
      if (!part.is_file()) form_fields_->emplace_back(part.name, part.content);
    }
  }
  return *form_fields_;
}

const boost::json::value* ParsedRequest::envelope() const {
  if (!json_) {
    auto parsed = body().empty() ? std::nullopt : parse_json(body());
    json_ = parsed ? std::make_shared<boost::json::value>(std::move(*parsed)) : nullptr;
  }
  return json_->get();
}

bool ParsedRequest::satisfies(const Match& match) const {
  if (match.conditions == 0) return true;
  const auto has_header = [&](const auto& wanted) {
    return std::ranges::any_of(request_.head.headers, [&](const auto& header) {
      return iequals(header.first, wanted.first) && header.second == wanted.second;
    });
  };
  const auto in_body = [&](const std::string& text) { return body().find(text) != std::string::npos; };
  return std::ranges::all_of(match.header, has_header) && std::ranges::all_of(match.body_contains, in_body) &&
         (match.query.empty() || has_all(query_fields(), match.query)) &&
         (match.form.empty() || has_all(form_fields(), match.form)) &&
         (match.json.empty() || has_json(match.json));
}

bool ParsedRequest::has_json(const std::string& part) const {
  if (!json()) return false;
  const auto wanted = parse_json(part).value();
  return is_grpc() ? message_has(*json(), wanted) : is_subset(wanted, *json());
}

std::optional<std::string> ParsedRequest::field(std::string_view name) const {
  const auto dot = name.find('.');
  if (dot == std::string_view::npos) return std::nullopt;
  if (name == "request.target") return target_;
  if (name == "request.path") return percent_decoded(path());
  if (name == "request.object") return meaning_.objects.empty() ? "" : meaning_.objects.front();
  const auto part = name.substr(0, dot);
  const auto rest = name.substr(dot + 1);
  if (part == "path") return route_ ? route_->pattern.value_of(rest, segments_) : "";
  if (part == "query") return first_value(query_fields(), rest);
  if (part == "form") return first_value(form_fields(), rest);
  if (part == "header") return std::string(find_header(request_.head.headers, rest).value_or(""));
  if (part != "json") return std::nullopt;
  const auto* value = !json()     ? nullptr
                      : is_grpc() ? find_in_message(*json(), rest)
                                  : find_field(*json(), rest);
  return value && !value->is_null() ? as_text(*value) : "";
}

std::string ParsedRequest::name_from(std::string_view pattern) const {
  if (pattern.empty()) return "";
  bool missing = false;
  const auto name = expand(pattern, [&](std::string_view part) {
    auto value = field(part);
    missing = missing || (value && value->empty());
    return value;
  });
  return missing ? "" : name;
}

FieldHints ParsedRequest::field_hints() const {
  FieldHints hints;
  if (!route_ || (route_->ignore.empty() && route_->key.empty())) return hints;
  hints = {placeholders(route_->key), !route_->key.empty()};
  hints.ignored.insert(hints.ignored.end(), route_->ignore.begin(), route_->ignore.end());
  const auto& pattern = route_->pattern.segments;
  for (auto& name : hints.ignored) {
    if (name.starts_with("form.")) name = dotted(name);
    for (std::size_t i = 0, place = 0; i < pattern.size(); ++i, ++place) {
      if (pattern[i].frame.spans_segments) place += segments_.size() - pattern.size();
      if (pattern[i].kind == RoutePattern::Kind::parameter && name == "path." + pattern[i].text)
        name = "path." + std::to_string(place);
    }
  }
  for (const auto& name : is_grpc() ? hints.ignored : decltype(hints.ignored){})
    hints.ignored.push_back(with_proto_names(name));
  return hints;
}

FlatRequest ParsedRequest::flattened(std::chrono::system_clock::time_point now) const {
  static const Pairs none;
  const bool has_body = !request_.body.empty();
  const bool is_long = request_.body_bytes > request_.body.size();
  FlatRequest flat = flatten(
      {meaning_.name.empty() ? segments_ : std::span(&meaning_.name, 1),
       query().empty() ? none : query_fields(), request_.head.headers, body(), has_body ? json() : nullptr,
       has_body ? form_fields() : none, is_long ? request_.body_digest : 0},
      field_hints(), now);
  if (route_ && !route_->key.empty() && (flat.key.empty() || !route_->key_is_guessed))
    flat.key = name_from(route_->key);
  if (meaning_.protocol != Protocol::plain) flat.fields.protocol = meaning_.protocol;
  if (route_ && route_->is_model) flat.fields.asks_model = true;
  if (route_ && !route_->endpoint.empty() && api_ && api_->is_model()) flat.fields.only_reads = true;
  if (is_grpc()) {
    const bool is_said_to_write = route_ && ((route_->effect && !route_->catch_all) || route_->undoes);
    flat.fields.intent = is_said_to_write && route_->effect ? Intent::creates : meaning_.intent;
    flat.fields.is_stream = json() && json()->is_array();
    flat.fields.only_reads = meaning_.intent == Intent::reads && !is_said_to_write;
  }
  return flat;
}

}  // namespace brownout
