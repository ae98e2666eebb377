#include <algorithm>

#include <fmt/format.h>

#include "core/base/json_path.hpp"
#include "core/base/placeholders.hpp"
#include "harness/scenario/sections/proto.hpp"
#include "harness/scenario/sections/sections.hpp"
#include "mocks/apis/api.hpp"
#include "mocks/apis/mcp/json_schema.hpp"

namespace brownout {
namespace {

std::size_t leaves_in(const Node& node) {
  std::size_t count = 0;
  for (const auto& item : node.items) count += item.is(Node::Kind::table) ? leaves_in(item) : 1;
  return count;
}

Match read_match(Table& table) {
  Match match{table.pairs("header"),        table.pairs("query"), table.pairs("form"), "",
              table.texts("body_contains"), table.pairs("path")};
  table.within("json", [&](Table& json) {
    json.give_up();
    match.json = json.node().json();
    match.conditions = leaves_in(json.node());
  });
  match.conditions += match.header.size() + match.query.size() + match.form.size() +
                      match.body_contains.size() + match.path.size();
  return match;
}

void read_request(Table& table, RouteSpec& route, const UpstreamSpec& upstream) {
  check_method_key(table, route, upstream);
  try {
    if (const auto request = table.text("request")) route.pattern = RoutePattern::parse(*request);
  } catch (const std::invalid_argument& advice) {
    table.report_error("request", "`request` is not a method and a path", advice.what());
  }
  if (!table.has("request") && route.endpoint.empty() && !route.tool && !upstream.grpc) {
    table.report_error("request", fmt::format("the route {} has no `request`", route.name),
                       R"(add request = "GET /path", or on an MCP server tool = "name")");
  }
  table.within("match", [&](Table& match) {
    route.match = read_match(match);
    const auto parameters = route.pattern.parameters();
    for (const auto& [name, value] : route.match.path) {
      if (std::ranges::count(parameters, name) == 0)
        match.report_error("path", fmt::format("the route's path has no {{{}}}", name),
                           suggestion(name, parameters));
    }
  });
}

void read_sameness(Table& table, RouteSpec& route) {
  route.ref = table.pattern("ref").value_or(route.ref);
  if (table.has("ref") && placeholders(route.ref).empty()) {
    table.report_error("ref", "a `ref` must come from the request", R"(write one like "{{json.order_id}}")");
  }
  route.key = table.pattern("key").value_or("");
  if (table.has("key") && placeholders(route.key).empty())
    table.report_error("key", "a `key` must come from the request",
                       R"(write one like "{{json.order_ref}}" or "{{header.X-Txn}}")");
  route.ignore = table.texts("ignore");
  for (const std::string_view part : route.ignore) {
    constexpr std::array<std::string_view, 5> places{"query.", "json.", "form.", "path.", "header."};
    if (std::ranges::any_of(places, [&](auto place) { return part.starts_with(place); })) continue;
    table.report_error("ignore", fmt::format(R"("{}" does not say where the field is)", part),
                       fmt::format(R"(write "query.{0}", "json.{0}" or "form.{0}")", part));
  }
  route.effect = table.flag("effect").value_or(route.effect);
  route.expires = table.flag("expires").value_or(route.expires && route.effect);
  if (route.expires && !route.effect)
    table.report_error("expires", "the route has no effects that could expire", "add effect = true");
  route.idempotency = choice_or(table, "idempotency", {"none", "key", "stripe", "ref"}, route.idempotency);
  if (route.method) guess_key_of(route);
  if (route.idempotency == Idempotency::ref && route.ref.empty() &&
      (!route.batch || route.batch->name.empty())) {
    table.report_error("idempotency", "the route has no `ref` to go by",
                       R"(add one like ref = "{{json.order_id}}")");
  }
}

void read_links(Table& table, RouteSpec& route, const Names& names) {
  if (table.has("undoes")) {
    route.undoes = names.route(table, "undoes");
    route.ends.reset();
  }
  route.lists = names.route(table, "lists");
  route.finds = names.route(table, "finds");
  table.at_most_one_of({"finds", "lists"});
  table.at_most_one_of({"finds", "undoes"});
  const auto parameters = route.pattern.parameters();
  if (route.target.empty() && !parameters.empty()) route.target = "{{path." + parameters.back() + "}}";
  route.target = table.pattern("target").value_or(route.target);
  route.tombstones = table.flag("tombstones").value_or(false);
  if (route.finds && !table.has("target") && !route.ref.empty()) route.target = route.ref;
  if ((route.undoes || route.finds) && placeholders(route.target).empty() && !route.pattern.path.empty()) {
    table.report_error(
        table.has("target") ? "target"
        : route.finds       ? "finds"
                            : "undoes",
        fmt::format("nothing in the request says which effect to {}", route.finds ? "find" : "undo"),
        R"(put an {id} in the path, or add a key like target = "{{json.booking_id}}")");
  }
  for (const std::string_view key : {"target", "tombstones"}) {
    if (table.has(key) && !table.has("undoes") && !route.undoes && !(key == "target" && table.has("finds"))) {
      table.report_error(key, fmt::format("`{}` is for a route that undoes another", key),
                         R"(add undoes = "upstream.route")");
    }
  }
  route.optional = table.flag("optional").value_or(false);
  for (const Node* name : table.items("fallback_for")) {
    if (const auto other = names.route(table, *name)) route.fallback_for.push_back(*other);
  }
}

void read_tool_keys(Table& table, RouteSpec& route, const UpstreamSpec& upstream) {
  // On a model's route it names the tool that the model calls.
  if (!route.is_model && table.has("tool")) {
    table.at_most_one_of({"tool", "request"});
    if (!upstream.api || !upstream.api->has_tools()) {
      table.report_error("tool", fmt::format("{} serves no tools", upstream.name),
                         fmt::format(R"(add api = "mcp" to [upstream.{}])", upstream.name));
    }
    route.tool = {table.text("tool").value_or(""), table.text("description").value_or("")};
    if (route.tool->name.empty())
      table.report_error("tool", "a tool needs a name", R"(write one like "refund")");
    table.within("input_schema", [&](Table& schema) {
      schema.give_up();
      auto document = parse_json(schema.node().json()).value();
      document.as_object().emplace("type", "object");
      route.tool->input_schema = as_json(document);
      try {
        route.tool->validator = std::make_shared<JsonSchema>(document);
      } catch (const std::runtime_error& error) {
        table.report_error("input_schema", fmt::format("this is no JSON Schema: {}", error.what()),
                           "write it as draft 7 does");
      }
    });
    route.pattern = RoutePattern::parse("POST /");
    route.found_by_api = true;
    route.endpoint.clear();
  }
  for (const auto* key : {"description", "input_schema"}) {
    if (table.has(key) && !route.tool)
      table.report_error(key, fmt::format("`{}` is for a tool", key),
                         R"(add tool = "name", or leave it out)");
  }
}

void read_batch(Table& table, RouteSpec& route) {
  if (!table.has("batch")) return;
  BatchSpec& batch = route.batch.emplace();
  if (table.is_table("batch")) {
    table.within("batch", [&](Table& plain) {
      batch.items = plain.text("items").value_or("");
      batch.name = plain.text("name").value_or("");
    });
  } else {
    batch.shape = choice_or(table, "batch", {"elasticsearch", "sqs"}, BatchSpec::Shape::plain);
  }
  route.effect = true;
}

void read_resource(Table& table, RouteSpec& route) {
  using Action = ResourceSpec::Action;
  for (const auto* key : {"batch", "lists", "finds", "websocket", "events"})
    table.at_most_one_of({"resource", key});
  table.within("resource", [&](Table& keys) {
    ResourceSpec& resource = route.resource.emplace();
    resource.action =
        choice_or(keys, "action", {"list", "create", "read", "update", "put", "delete"}, Action::read);
    resource.id = keys.text("id").value_or(resource.action == Action::list ? "" : "id");
    resource.at = keys.text("at").value_or("");
    resource.collection = keys.pattern("collection").value_or("");
    resource.exists = keys.flag("exists").value_or(resource.exists);
    resource.conflict = keys.count("conflict", 400, 499).value_or(resource.conflict);
    resource.filters = keys.texts("filters");
    resource.page = keys.texts("page");
    resource.first_page = keys.count("first_page", 0, 1).value_or(resource.first_page);
    resource.page_size = keys.count("page_size", 1, 1'000'000);
    resource.next = keys.text("next").value_or("");
    resource.next_url = keys.text("next_url").value_or("");
    const bool names_item = resource.action != Action::list && resource.action != Action::create;
    if (!keys.has("action")) {
      keys.report_error("action", "the resource has no `action`",
                        R"(add action = "list", "create", "read", "update", "put" or "delete")");
    } else if (names_item && route.pattern.parameters().empty() && !route.pattern.path.empty()) {
      keys.report_error("action", "nothing in the path says which item is meant",
                        R"(end the path with its id, as in "/orders/{id}")");
    }
  });
}

}  // namespace

void read_route(Table& table, RouteSpec& route, const UpstreamSpec& upstream, const Names& names) {
  // With a request of its own it is the user's route, whatever its name.
  if (route.found_by_api && table.has("request")) route = {.name = route.name, .upstream = route.upstream};
  read_tool_keys(table, route, upstream);
  read_request(table, route, upstream);
  read_batch(table, route);
  Placeholders allowed = names.in_reply(route.pattern.parameters());
  if (route.pattern.path.empty()) allowed.emplace_back("path.");
  table.allow(&allowed);
  read_replies(table, route);
  // A request is named before there is a reply, or a call to put it with.
  std::erase_if(allowed, [&](const auto& name) {
    return name == "id" || std::ranges::count(names.placeholders(), name) > 0;
  });
  read_sameness(table, route);
  read_links(table, route, names);
  read_resource(table, route);
  if (route.method) check_request_fields(table, route);
  table.allow(nullptr);
}

}  // namespace brownout
