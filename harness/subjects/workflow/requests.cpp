#include "harness/subjects/workflow/requests.hpp"

#include <algorithm>

#include <brownout/resilience/detail/http_call.hpp>
#include <fmt/format.h>

#include "core/base/json_path.hpp"
#include "core/base/percent.hpp"
#include "core/base/strings.hpp"

namespace brownout {
namespace {

Pairs expanded(Pairs pairs, const Lookup& lookup, Escaping place = Escaping::text) {
  for (auto& [name, value] : pairs) value = expand(value, lookup, place);
  return pairs;
}

std::string url_encoded(const Pairs& fields) {
  std::string text;
  for (const auto& [name, value] : fields) {
    text += fmt::format("{}{}={}", text.empty() ? "" : "&", escape(name, Escaping::url),
                        escape(value, Escaping::url));
  }
  return text;
}

/// A parameter that `params` lacks gets `otherwise`.
std::string target_for(const RouteSpec& route, const Pairs& params, const Pairs& query,
                       const std::string& otherwise = "") {
  std::string path;
  for (const auto& [kind, text, frame] : route.pattern.segments) {
    if (kind == RoutePattern::Kind::rest) continue;
    const auto param = std::ranges::find(params, text, &Pairs::value_type::first);
    const std::string& value = param == params.end() ? otherwise : param->second;
    const auto written = [](const std::string& part) { return percent_encoded(part, "%?#/ "); };
    path.append("/").append(written(frame.before));
    const std::string& middle = kind == RoutePattern::Kind::literal ? text : value;
    path.append(frame.spans_segments ? percent_encoded(middle, "%?# ") : escape(middle, Escaping::url))
        .append(written(frame.after));
  }
  if (path.empty()) path = "/";
  return query.empty() ? path : path + "?" + url_encoded(query);
}

/// Adds the headers. Those of the step win.
Request completed(Request request, const Pairs& own_headers, const std::string& key) {
  Pairs& headers = request.head.headers;
  if (!request.body.empty() && headers.empty()) headers.emplace_back("Content-Type", "application/json");
  headers.emplace_back("Idempotency-Key", key);
  for (const auto& [name, value] : own_headers) set_header(headers, name, value);
  return request;
}

std::string corrected(const std::string& json, const std::string& correction) {
  boost::json::value body = parse_json(json).value_or(boost::json::value());
  if (!body.is_object()) return correction;
  const boost::json::value fields = parse_json(correction).value();
  for (const auto& field : fields.as_object()) body.get_object()[field.key()] = field.value();
  return as_json(body);
}

std::string nested_json(std::string_view path, const std::string& value) {
  boost::json::value root;
  boost::json::value* place = &root;
  for (const std::string_view name : split(path, '.')) place = &place->emplace_object()[name];
  *place = value;
  return as_json(root);
}

}  // namespace

Request step_request(const StepSpec& step, const RouteSpec& route, const Lookup& lookup,
                     const std::string& correction, const std::string& key) {
  Request request{
      .head = {.method = route.pattern.method,
               .target = target_for(route, expanded(step.params, lookup), expanded(step.query, lookup))}};
  if (step.json) request.body = expand(*step.json, lookup, Escaping::json);
  if (!correction.empty()) request.body = corrected(request.body, expand(correction, lookup, Escaping::json));
  return completed(std::move(request), expanded(step.headers, lookup, Escaping::header), key);
}

Request undo_request(const StepSpec& step, const RouteSpec& route, const Lookup& lookup,
                     const std::string& target, const std::string& key) {
  Request request{.head = {.method = route.pattern.method == "*" ? "DELETE" : route.pattern.method}};
  Pairs params = expanded(step.params, lookup);
  Pairs headers = expanded(step.headers, lookup, Escaping::header);
  erase_header(headers, "Idempotency-Key");
  erase_header(headers, "Content-Type");
  Pairs query;
  // The route's `target` says where in the request the name goes, as in {{json.booking}}.
  for (const std::string& place : placeholders(route.target)) {
    const std::string part = place.substr(0, place.find('.'));
    const std::string name = place.substr(std::min(part.size() + 1, place.size()));
    if (part == "path") params.emplace(params.begin(), name, target);
    if (part == "query") query.emplace_back(name, target);
    if (part == "header") set_header(headers, name, escape(target, Escaping::header));
    if (part == "json") request.body = nested_json(name, target);
    if (part == "form") {
      request.body = url_encoded({{name, target}});
      request.head.headers = {{"Content-Type", "application/x-www-form-urlencoded"}};
    }
  }
  request.head.target = target_for(route, params, query, target);
  return completed(std::move(request), headers, key);
}

resilience::Effect effect_of(const RouteSpec& route) {
  using enum resilience::Effect;
  const std::string& method = route.pattern.method;
  if (!route.commits_on(method)) return read;
  const bool is_idempotent =
      resilience::detail::kind_of_method(method) == resilience::detail::MethodKind::idempotent_write;
  return is_idempotent || route.idempotency != Idempotency::none ? keyed_write : unkeyed_write;
}

std::string shown_in_log(const Request& request) {
  constexpr std::size_t longest_body = 500;
  const std::string& target = request.head.target;
  const std::string line = request.head.method + " " + target.substr(0, target.find('?'));
  return request.body.empty() ? line : line + " " + request.body.substr(0, longest_body);
}

}  // namespace brownout
