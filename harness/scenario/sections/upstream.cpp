#include <algorithm>
#include <limits>
#include <map>

#include <fmt/format.h>

#include "core/base/placeholders.hpp"
#include "harness/scenario/sections/sections.hpp"
#include "harness/subjects/launcher.hpp"
#include "mocks/apis/api.hpp"
#include "mocks/routing/hosts.hpp"

namespace brownout {
namespace {

/// The entries of a table whose keys are names, such as `route`.
void each_named(Table& parent, const Node* table, std::string_view label,
                const std::function<void(const Node&)>& visit) {
  if (!table) return;
  parent.within(*table, std::string(label), [&](Table& named) {
    named.give_up();
    for (const auto& entry : named.node().items) {
      const auto odd = [](unsigned char c) { return c < 0x80 && !std::isalnum(c) && c != '_' && c != '-'; };
      if (!entry.is(Node::Kind::table)) {
        parent.report_error_at(entry.key_span(),
                               fmt::format("`{}` stands where {} needs a name", entry.key, label),
                               "the headers are [upstream.NAME] and [route.UPSTREAM.NAME]");
      } else if (entry.key.empty() || std::ranges::any_of(entry.key, odd)) {
        parent.report_error_at(entry.key_span(), fmt::format(R"("{}" cannot be a name)", entry.key),
                               "use letters, digits, _ and -");
      } else {
        visit(entry);
      }
    }
  });
}

std::vector<std::string> read_hosts(Table& table, std::string_view key) {
  std::vector<std::string> hosts;
  for (const Node* item : table.items(key)) {
    try {
      if (const auto text = table.text_of(*item, key)) hosts.push_back(parse_host_pattern(*text));
    } catch (const std::invalid_argument& advice) {
      table.report_error_at(item->span, "this is not the name of a host", advice.what());
    }
  }
  return hosts;
}

void read_proxy(Table& table, UpstreamSpec& upstream) {
  const auto url = table.text("proxy");
  upstream.proxy = url ? parse_origin(*url) : std::nullopt;
  upstream.tcp_server = url ? parse_tcp_address(*url) : std::nullopt;
  upstream.optional = table.flag("optional").value_or(false);
  if (url && !upstream.is_real()) {
    return table.report_error(
        "proxy", "`proxy` is not the URL of a server",
        R"(write one like "https://api.example.com", "http://127.0.0.1:8080/base" or "tcp://127.0.0.1:5432", with no user name or query)");
  }
  if (upstream.optional && !upstream.tcp_server)
    table.report_error("optional", "`optional` is for a tcp:// upstream", "put it on the routes of this one");
  if (upstream.tcp_server && (upstream.tls || upstream.api)) {
    table.report_error(upstream.tls ? "tls" : "api", "a tcp:// upstream passes bytes on as they are",
                       "leave this key out");
  }
}

void read_upstream(Table& table, UpstreamSpec& upstream) {
  upstream.hosts = read_hosts(table, "host");
  upstream.variables = table.texts("env");
  upstream.port = static_cast<std::uint16_t>(table.integer("port", 0, 65535).value_or(0));
  upstream.tls = table.flag("tls").value_or(false);
  std::vector<std::string_view> api_names;
  for (const Api* api : all_apis()) api_names.push_back(api->name());
  if (const auto api = table.choice("api", api_names)) upstream.api = all_apis()[*api];
  read_proxy(table, upstream);
}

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

void read_request(Table& table, RouteSpec& route) {
  try {
    if (const auto request = table.text("request")) route.pattern = RoutePattern::parse(*request);
  } catch (const std::invalid_argument& advice) {
    table.report_error("request", "`request` is not a method and a path", advice.what());
  }
  if (!table.has("request") && route.endpoint.empty()) {
    table.report_error("request", fmt::format("the route {} has no `request`", route.name),
                       R"(add request = "GET /path")");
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
  route.ref = table.pattern("ref").value_or("");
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
  route.effect = table.flag("effect").value_or(false);
  route.expires = table.flag("expires").value_or(false);
  if (route.expires && !route.effect)
    table.report_error("expires", "the route has no effects that could expire", "add effect = true");
  route.idempotency = choice_or(table, "idempotency", {"none", "key", "stripe", "ref"}, Idempotency::none);
  if (route.idempotency == Idempotency::ref && !table.has("ref")) {
    table.report_error("idempotency", "the route has no `ref` to go by",
                       R"(add one like ref = "{{json.order_id}}")");
  }
}

void read_links(Table& table, RouteSpec& route, const Names& names) {
  route.undoes = names.route(table, "undoes");
  route.lists = names.route(table, "lists");
  route.finds = names.route(table, "finds");
  table.at_most_one_of({"finds", "lists"});
  table.at_most_one_of({"finds", "undoes"});
  const auto parameters = route.pattern.parameters();
  route.target =
      table.pattern("target").value_or(parameters.empty() ? "" : "{{path." + parameters.back() + "}}");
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
    if (table.has(key) && !table.has("undoes") && !(key == "target" && table.has("finds"))) {
      table.report_error(key, fmt::format("`{}` is for a route that undoes another", key),
                         R"(add undoes = "upstream.route")");
    }
  }
  route.optional = table.flag("optional").value_or(false);
  for (const Node* name : table.items("fallback_for")) {
    if (const auto other = names.route(table, *name)) route.fallback_for.push_back(*other);
  }
}

class UpstreamReader {
 public:
  explicit UpstreamReader(Table& top) : top_(top) {}

  MockSpec read() {
    each_named(top_, top_.find("upstream"), "[upstream]",
               [&](const Node& entry) { declare_upstream(entry); });
    each_named(top_, top_.find("route"), "[route]", [&](const Node& group) {
      const auto upstream = upstream_named(group);
      if (mocks_.upstreams[upstream].tcp_server) {
        return top_.report_error_at(group.key_span(),
                                    fmt::format("{} is a tcp:// upstream, which has no routes", group.key),
                                    R"(aim its faults with a key like when_sent = "COMMIT")");
      }
      each_named(top_, &group, fmt::format("[route.{}]", group.key),
                 [&](const Node& entry) { written_[route_named(upstream, entry.key)] = &entry; });
    });
    mocks_.allow_hosts = read_hosts(top_, "allow_hosts");
    if (mocks_.upstreams.empty()) mocks_.upstreams.push_back({.name = "upstream"});
    add_catch_alls();
    const Names names(mocks_);
    for (const auto& [index, node] : written_) {
      RouteSpec& route = mocks_.routes[index];
      top_.within(*node, "a route", [&](Table& table) { read_route(table, route, names); });
    }
    check_between_routes();
    return std::move(mocks_);
  }

 private:
  std::size_t upstream_named(const Node& entry) {
    const auto [found, added] = upstreams_.emplace(url_variable(entry.key), mocks_.upstreams.size());
    if (added) mocks_.upstreams.push_back({.name = entry.key});
    const std::string& name = mocks_.upstreams[found->second].name;
    if (name != entry.key) {
      top_.report_error_at(
          entry.key_span(),
          fmt::format(R"(the upstreams "{}" and "{}" would share {})", name, entry.key, found->first),
          "spell the name one way, or rename one of them");
    }
    return found->second;
  }

  std::size_t route_named(std::size_t upstream, std::string_view name) {
    const auto [found, added] =
        routes_.emplace(fmt::format("{}.{}", mocks_.upstreams[upstream].name, name), mocks_.routes.size());
    if (added) mocks_.routes.push_back({.name = found->first, .upstream = upstream});
    return found->second;
  }

  void declare_upstream(const Node& entry) {
    const auto index = upstream_named(entry);
    UpstreamSpec& upstream = mocks_.upstreams[index];
    top_.within(entry, "an upstream", [&](Table& table) {
      read_upstream(table, upstream);
      if (upstream.port != 0 &&
          std::ranges::count(mocks_.upstreams, upstream.port, &UpstreamSpec::port) > 1) {
        table.report_error("port", "another upstream has this port", "give each its own");
      }
      for (const auto& host : upstream.hosts) {
        if (std::ranges::count(mocks_.upstreams, std::numeric_limits<std::size_t>::max(),
                               [&](const UpstreamSpec& other) { return host_fit(other.hosts, host); }) > 1)
          table.report_error("host", fmt::format("another upstream has the host {}", host),
                             "give it to one of them");
      }
    });
    for (const auto& endpoint : upstream.api ? upstream.api->endpoints() : std::vector<Api::Endpoint>{}) {
      RouteSpec& route = mocks_.routes[route_named(index, endpoint.name)];
      route.pattern = RoutePattern::parse(endpoint.request);
      route.endpoint = endpoint.name;
      route.replies = {{.turn = Turn{}}};
    }
  }

  void add_catch_alls() {
    std::vector<bool> has_routes(mocks_.upstreams.size());
    for (const auto& route : mocks_.routes) has_routes[route.upstream] = true;
    for (std::size_t upstream = 0; upstream < has_routes.size(); ++upstream) {
      if (has_routes[upstream]) continue;
      RouteSpec& route = mocks_.routes[route_named(upstream, "any")];
      route.pattern = RoutePattern::parse("* /**");
      route.replies = {{.reply = json_reply(200, R"({"ok":true,"value":"Hello world"})")}};
      route.effect = route.catch_all = !mocks_.upstreams[upstream].tcp_server;
      route.optional = mocks_.upstreams[upstream].optional;
      route.idempotency = Idempotency::key;
    }
  }

  void read_route(Table& table, RouteSpec& route, const Names& names) {
    read_request(table, route);
    Placeholders allowed = names.in_reply(route.pattern.parameters());
    if (route.pattern.path.empty()) allowed.emplace_back("path.");
    table.allow(&allowed);
    read_replies(table, route, mocks_.upstreams[route.upstream].api);
    // A request is named before there is a reply, or a call to put it with.
    std::erase_if(allowed, [&](const auto& name) {
      return name == "id" || std::ranges::count(names.placeholders(), name) > 0;
    });
    read_sameness(table, route);
    read_links(table, route, names);
  }

  void check_between_routes() {
    std::map<std::pair<std::size_t, std::string>, std::vector<const RouteSpec*>> alike;
    for (std::size_t index = 0; index < mocks_.routes.size(); ++index) {
      const RouteSpec& route = mocks_.routes[index];
      auto& others = alike[{route.upstream, route.pattern.shape()}];
      const auto twin = std::ranges::find(others, route.match, &RouteSpec::match);
      if (written_.contains(index))
        check_route(route, *written_[index], twin == others.end() ? nullptr : *twin);
      others.push_back(&route);
    }
  }

  void check_route(const RouteSpec& route, const Node& node, const RouteSpec* twin) {
    if (twin && !route.pattern.path.empty()) {
      top_.report_error_at(
          (node.find("request") ? *node.find("request") : node).span,
          fmt::format("the routes {} and {} tie: they match the same requests", twin->name, route.name),
          "change a path, or tell them apart with `match`");
    }
    for (const auto& [key, other] : {std::pair{"undoes", route.undoes}, std::pair{"lists", route.lists},
                                     std::pair{"finds", route.finds}}) {
      if (!other || mocks_.routes[*other].effect) continue;
      top_.report_error_at(node.find(key)->span, fmt::format("{} has no effects", mocks_.routes[*other].name),
                           "add effect = true to that route");
    }
  }

  Table& top_;
  MockSpec mocks_;
  std::map<std::string, std::size_t> upstreams_;  ///< by their variable
  std::map<std::string, std::size_t> routes_;
  std::map<std::size_t, const Node*> written_;  ///< the routes that the file has a table for
};

}  // namespace

MockSpec read_upstreams(Table& top) { return UpstreamReader(top).read(); }

}  // namespace brownout
