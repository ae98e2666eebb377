#include "harness/import/openapi.hpp"

#include <algorithm>
#include <ranges>
#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/base/percent.hpp"
#include "core/base/text.hpp"
#include "core/secrets/secrets.hpp"
#include "harness/draft/guesses.hpp"
#include "harness/import/operation.hpp"
#include "harness/import/servers.hpp"
#include "harness/process/interrupt.hpp"
#include "mocks/routing/route_pattern.hpp"

namespace brownout {
namespace {

/// OpenAPI has no way to say so, and each maker of APIs has found one.
bool takes_slashes(std::string_view written, const boost::json::value& parameter, bool ends_path) {
  const auto has_slash = [](const boost::json::value& example) {
    return text_in(example).find('/') != std::string_view::npos;
  };
  const auto is_marked = [&](const char* key) { return member(parameter, key) == true; };
  return written.starts_with('+') || written.ends_with('+') || written.find('*') != std::string_view::npos ||
         written.ends_with(":path") || is_marked("x-multi-segment") || is_marked("x-ms-skip-url-encoding") ||
         is_marked("allowReserved") || has_slash(member(parameter, "example")) ||
         has_slash(member(member(parameter, "schema"), "example")) ||
         (ends_path && is_among(bare_name(written), {"path", "filepath", "objectkey", "objectpath"}));
}

/// At the slashes that stand outside braces, since `{name=shelves/*}` is one parameter.
std::vector<std::string> segments_of_template(std::string_view path) {
  std::vector<std::string> segments;
  for (const auto part : split(path, '/')) {
    const bool is_open = !segments.empty() &&
                         std::ranges::count(segments.back(), '{') > std::ranges::count(segments.back(), '}');
    is_open ? segments.back().append("/").append(part) : segments.emplace_back(part);
  }
  return segments;
}

/// A route has one parameter in a segment, so `{name}.{format}` becomes `{name}`. And only one of them can
/// take several segments, which is the last that asks for it.
std::string route_path(std::string_view path, const DescribedOperation& operation) {
  auto segments = segments_of_template(path);
  std::set<std::string> names;
  bool has_wide = false;
  for (std::string& segment : segments | std::views::reverse) {
    const auto open = segment.find('{');
    if (open == std::string::npos) {
      segment = as_literal_segment(percent_decoded(segment));
      continue;
    }
    const std::string written = segment.substr(open + 1, segment.find('}', open) - open - 1);
    const bool is_wide = !has_wide && takes_slashes(written, operation.parameter("path", written),
                                                    &segment == &segments.back());
    has_wide = has_wide || is_wide;
    std::string name = written.substr(0, written.find_first_of("=:"));
    std::erase_if(name, [](unsigned char c) { return std::isalnum(c) == 0 && c != '_'; });
    while (name.empty() || !names.insert(name).second) name += "id";
    const auto close = std::min(segment.rfind('}'), segment.size() - 1);
    segment = fmt::format("{}{{{}{}}}{}", as_literal_segment(percent_decoded(segment.substr(0, open))), name,
                          is_wide ? "+" : "",
                          percent_encoded(percent_decoded(segment.substr(close + 1)), "%{}*?#/ "));
  }
  return fmt::format("/{}", fmt::join(segments, "/"));
}

/// `text` begins with its ? or #.
void add_conditions(DraftRoute& route, const char* place, std::string_view text) {
  for (const auto& [name, value] : parse_query(text.substr(std::min<std::size_t>(text.size(), 1)))) {
    if (value.find('{') != std::string::npos || (value.empty() && text.starts_with('#'))) continue;
    route.require(place, name, value);
  }
}

class OperationReader {
 public:
  explicit OperationReader(Description& description) : description_(description), root_(description.root()) {}

  std::vector<DescribedOperation> read() {
    const SchemaPart paths = description_.resolve(root_["paths"]);
    for (const auto& [path, written] : object_in(*paths)) {
      stop_if_interrupted();
      if (path.starts_with("x-")) continue;
      const SchemaPart item = paths.with(written);
      for (const auto* method :
           {"get", "put", "post", "delete", "patch", "head", "options", "trace", "query"}) {
        try {
          const SchemaPart operation = description_.field(item, method);
          if ((*operation).is_object()) add(upper(method), path, item, operation);
        } catch (const std::invalid_argument& why) {
          description_.note(fmt::format("{} {}: {}", upper(method), clip(path, 200), why.what()));
        }
      }
    }
    return std::move(operations_);
  }

 private:
  void add(const std::string& method, std::string_view path, SchemaPart item, SchemaPart written) {
    if (!(*description_.resolve(written)).is_object())
      throw std::invalid_argument("its $ref leads to no operation");
    const Server server = server_of(*root_, *description_.resolve(item), *description_.resolve(written));
    DescribedOperation operation{.hosts = server.hosts,
                                 .responses = description_.resolve(description_.field(written, "responses"))};
    read_request(operation, item, written);
    // Some descriptions tell operations on one path apart by a query, or by a header after a #.
    const auto hash = std::min(path.find('#'), path.size());
    const auto query = std::min(path.find('?'), hash);
    DraftRoute& route = operation.route = {
        .method = method,
        .path = route_path(server.base_path + "/" + std::string(path.substr(0, query)), operation),
        .name = std::string(text_in(*description_.field(written, "operationId"))),
        .comment = std::string(text_in(*description_.field(written, "summary")))};
    add_conditions(route, "query", path.substr(query, hash - query));
    add_conditions(route, path.substr(hash).starts_with("#X-") ? "header" : "query", path.substr(hash));
    const auto host = server.hosts.empty() ? "" : server.hosts.front();
    if (!shapes_.insert(host + route.pattern().shape() + as_json(route.match)).second)
      throw std::invalid_argument("an earlier operation takes the same requests");
    std::tie(route.replies.emplace_back(), operation.content) = good_reply_of(description_, written);
    const bool takes_key = std::ranges::any_of(operation.parameters, [](SchemaPart parameter) {
      return bare_name(text_in(*parameter["name"])).ends_with("idempotencykey");
    });
    guess_effect(route, takes_key || tells_of_write(route.replies.front()) ||
                            !(*operation.responses["201"]).is_null());
    operations_.push_back(std::move(operation));
  }

  void read_request(DescribedOperation& operation, SchemaPart item, SchemaPart written) {
    const SchemaPart body = description_.field(description_.field(written, "requestBody"), "content");
    operation.request_schema =
        object_in(*body).empty() ? body : body.with(object_in(*body).begin()->value())["schema"];
    for (const SchemaPart owner : {written, item}) {
      const SchemaPart list = description_.field(owner, "parameters");
      for (const auto& entry : array_in(*list)) {
        const SchemaPart parameter =
            operation.parameters.emplace_back(description_.resolve(list.with(entry)));
        if (*parameter["in"] == "body") operation.request_schema = parameter["schema"];
      }
    }
  }

  Description& description_;
  SchemaPart root_;
  std::vector<DescribedOperation> operations_;
  std::set<std::string> shapes_;
};

void add_route(Draft& draft, DescribedOperation& operation) {
  DraftUpstream& upstream = draft.upstream_for(operation.hosts.empty() ? "" : operation.hosts.front());
  upstream.routes.push_back(std::move(operation.route));
  for (const auto& other : operation.hosts) {
    const auto has_it = [&](const DraftUpstream& one) { return std::ranges::count(one.hosts, other) > 0; };
    if (std::ranges::none_of(draft.upstreams, has_it)) upstream.hosts.push_back(other);
  }
}

}  // namespace

const boost::json::value& DescribedOperation::parameter(std::string_view place, std::string_view name) const {
  static const boost::json::value none;
  const auto found = std::ranges::find_if(parameters, [&](SchemaPart one) {
    return text_in(*one["in"]) == place && text_in(*one["name"]) == name;
  });
  return found == parameters.end() ? none : **found;
}

Draft import_openapi(Description& description) {
  const auto title = text_in(*description.root()["info"]["title"]);
  Draft draft{.origin = fmt::format("imported from the description of {}", title.empty() ? "an API" : title)};
  auto operations = OperationReader(description).read();
  guess_resources(operations, description);
  for (DescribedOperation& operation : operations) {
    finish_reply(operation, description);
    add_route(draft, operation);
  }
  for (const auto* key : {"webhooks", "x-webhooks"}) {
    if (const auto count = object_in(*description.root()[key]).size(); count > 0)
      description.note(counted(count, "webhook") + ", which the server would send");
  }
  for (DraftUpstream& upstream : draft.upstreams) finish_routes(upstream);
  for (const auto& note : description.notes()) draft.left_out.push_back(Secrets().scrub(note));
  return draft;
}

}  // namespace brownout
