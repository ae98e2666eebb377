#include "harness/import/openapi.hpp"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "core/base/json_path.hpp"
#include "core/base/percent.hpp"
#include "core/base/placeholders.hpp"
#include "core/base/text.hpp"
#include "core/model/http_rules.hpp"
#include "core/secrets/names.hpp"
#include "core/secrets/secrets.hpp"
#include "harness/import/document.hpp"
#include "harness/import/servers.hpp"
#include "mocks/routing/route_pattern.hpp"

namespace brownout {
namespace {

using Part = Description::Part;

/// A route has one parameter in a segment, so `{name}.{format}` becomes `{name}`.
std::string route_path(std::string_view path) {
  std::string pattern;
  std::set<std::string> names;
  for (const auto segment : split(path, '/')) {
    const auto open = segment.find('{');
    if (open == std::string_view::npos) {
      pattern += "/" + as_literal_segment(percent_decoded(segment));
      continue;
    }
    std::string name(segment.substr(open + 1, segment.find('}', open) - open - 1));
    if (name.ends_with('+') && path.ends_with(segment)) return pattern + "/**";
    std::erase_if(name, [](unsigned char c) { return std::isalnum(c) == 0 && c != '_'; });
    while (name.empty() || !names.insert(name).second) name += "id";
    const auto close = std::min(segment.rfind('}'), segment.size() - 1);
    pattern += fmt::format("/{}{{{}}}{}", as_literal_segment(percent_decoded(segment.substr(0, open))), name,
                           percent_encoded(percent_decoded(segment.substr(close + 1)), "%{}*?#/ "));
  }
  return pattern.empty() ? "/" : pattern;
}

/// The lowest status that is no error, with "2XX" and "default" for 200.
std::pair<int, Part> good_response(Part responses) {
  std::pair best{400, responses["none"]};
  for (const auto& [code, response] : object_in(*responses)) {
    const auto number = parse_json(code).value_or(nullptr);
    const auto status = iequals(code, "2XX") ? 200 : number.is_int64() ? number.get_int64() : 0;
    if (status >= 200 && status < best.first) best = {static_cast<int>(status), responses.with(response)};
  }
  return best.first < 400 ? best : std::pair{200, responses["default"]};
}

bool is_json_type(std::string_view type) {
  return type.find("json") != std::string_view::npos || type == "*/*";
}

class OperationReader {
 public:
  explicit OperationReader(Description& description) : description_(description), root_(description.root()) {}

  Draft read() {
    draft_.origin =
        "imported from the description of " +
        std::string(text_in(*root_["info"]["title"]).empty() ? "an API" : text_in(*root_["info"]["title"]));
    for (const auto& [path, written] : object_in(*root_["paths"])) {
      if (path.starts_with("x-")) continue;
      const Part item = description_.resolve(root_.with(written));
      for (const auto* method :
           {"get", "put", "post", "delete", "patch", "head", "options", "trace", "query"}) {
        try {
          if ((*item[method]).is_object()) add(upper(method), path, item, item[method]);
        } catch (const std::invalid_argument& why) {
          description_.note(fmt::format("{} {}: {}", upper(method), clip(path, 200), why.what()));
        }
      }
    }
    return std::move(draft_);
  }

 private:
  void add(const std::string& method, std::string_view path, Part item, Part operation) {
    const Server server = server_of(*root_, *item, *operation);
    // Some descriptions tell operations on one path apart by a query, or by a header after a #.
    const auto hash = std::min(path.find('#'), path.size());
    const auto query = std::min(path.find('?'), hash);
    DraftRoute route{.method = method,
                     .path = route_path(server.base_path + "/" + std::string(path.substr(0, query))),
                     .name = std::string(text_in(*operation["operationId"])),
                     .comment = std::string(text_in(*operation["summary"]))};
    add_conditions(route, "query", path.substr(query, hash - query));
    add_conditions(route, path.substr(hash).starts_with("#X-") ? "header" : "query", path.substr(hash));
    const auto host = server.hosts.empty() ? "" : server.hosts.front();
    if (!shapes_.insert(host + RoutePattern::parse(method + " " + route.path).shape() + as_json(route.match))
             .second)
      throw std::invalid_argument("an earlier operation takes the same requests");
    route.effect = likely_commits(route);
    route.replies.push_back(reply_of(operation, route.effect));
    DraftUpstream& upstream = draft_.upstream_for(host);
    upstream.routes.push_back(std::move(route));
    for (const auto& other : server.hosts) {
      const auto has_it = [&](const DraftUpstream& one) { return std::ranges::count(one.hosts, other) > 0; };
      if (std::ranges::none_of(draft_.upstreams, has_it)) upstream.hosts.push_back(other);
    }
  }

  /// `text` begins with its ? or #.
  static void add_conditions(DraftRoute& route, const char* place, std::string_view text) {
    for (const auto& [name, value] : parse_query(text.substr(std::min<std::size_t>(text.size(), 1)))) {
      if (value.find('{') != std::string::npos || (value.empty() && text.starts_with('#'))) continue;
      auto& conditions = route.match[place];
      (conditions.is_object() ? conditions.get_object() : conditions.emplace_object())[valid_utf8(name)] =
          valid_utf8(value);
    }
  }

  /// The type and the body: an example if there is one, and otherwise what the schema describes.
  std::pair<std::string, boost::json::value> content_of(Part response, Part operation) {
    const bool is_swagger = !(*root_["swagger"]).is_null();
    const auto& types = object_in(*response[is_swagger ? "examples" : "content"]);
    const auto* chosen =
        std::ranges::find_if(types, [](const auto& entry) { return is_json_type(entry.key()); });
    if (chosen == types.end()) chosen = types.begin();
    if (is_swagger && !types.empty()) return {chosen->key(), chosen->value()};
    if (is_swagger) {
      const auto& produces =
          array_in(*(array_in(*operation["produces"]).empty() ? root_ : operation)["produces"]);
      const bool is_json = produces.empty() || std::ranges::any_of(produces, is_json_type, text_in);
      if ((*response["schema"]).is_null()) return {};
      return {std::string(is_json ? "application/json" : text_in(produces.front())),
              description_.sample_of(response["schema"])};
    }
    if (types.empty()) return {};
    const Part media = description_.resolve(response.with(chosen->value()));
    if (!(*media["example"]).is_null()) return {chosen->key(), *description_.resolve(media["example"])};
    for (const auto& [name, example] : object_in(*media["examples"])) {
      if (const auto& value = *description_.resolve(media.with(example))["value"]; !value.is_null())
        return {chosen->key(), value};
    }
    return {chosen->key(), description_.sample_of(media["schema"])};
  }

  /// Those that a client cannot go on without. An example of `Link` would have it page for ever.
  Pairs headers_of(Part response) {
    Pairs headers;
    for (const auto& [name, written] : object_in(*response["headers"])) {
      const Part header = description_.resolve(response.with(written));
      const std::string plain = lower(name);
      const bool is_needed = plain.ends_with("location") || plain == "etag" ||
                             (*header["required"] == true && !plain.starts_with("content-") &&
                              plain != "link" && plain != "transfer-encoding");
      if (!is_needed || plain.empty() || !std::ranges::all_of(plain, is_name_character)) continue;
      const auto value = description_.sample_of(
          (*header["example"]).is_null() && !(*header["schema"]).is_null() ? header["schema"] : header);
      if (value.is_primitive()) headers.emplace_back(name, Secrets().scrub(escape_controls(as_text(value))));
    }
    return headers;
  }

  DraftReply reply_of(Part operation, bool commits) {
    const auto [status, written] = good_response(operation["responses"]);
    const Part response = description_.resolve(written);
    auto [type, value] = content_of(response, operation);
    DraftReply reply{.status = status, .headers = headers_of(response)};
    if (type.empty() || !allows_body(status)) return reply;
    const bool is_json = is_json_type(type);
    if (!is_json && !value.is_string())
      description_.note(fmt::format("bodies of type {} that have no example as text", clip(type, 100)));
    // An example of JSON is often written as a string.
    if (const auto inner = is_json && value.is_string() ? parse_json(value.get_string()) : std::nullopt;
        inner && inner->is_structured())
      value = *inner;
    // Each effect needs an id of its own, by which it is undone.
    reply.has_placeholders = commits && member(value, "id") == "id" && placeholders(as_json(value)).empty();
    if (reply.has_placeholders) value.get_object()["id"] = "{{id}}";
    reply.body = Secrets().scrub(is_json ? as_json(value) : std::string(text_in(value)));
    if (is_json && !parse_json(reply.body)) reply.body = as_json(value);
    reply.headers.emplace_back("Content-Type",
                               type.find('*') != std::string::npos
                                   ? (is_json ? "application/json" : "application/octet-stream")
                                   : escape_controls(type));
    return reply;
  }

  Description& description_;
  Part root_;
  Draft draft_;
  std::set<std::string> shapes_;
};

}  // namespace

Draft import_openapi(Description& description) {
  Draft draft = OperationReader(description).read();
  for (const auto* key : {"webhooks", "x-webhooks"}) {
    if (const auto count = object_in(*description.root()[key]).size(); count > 0)
      description.note(counted(count, "webhook") + ", which the server would send");
  }
  for (DraftUpstream& upstream : draft.upstreams) finish_routes(upstream);
  for (const auto& note : description.notes()) draft.left_out.push_back(Secrets().scrub(note));
  return draft;
}

}  // namespace brownout
