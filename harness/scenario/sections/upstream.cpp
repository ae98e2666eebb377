#include <algorithm>
#include <limits>
#include <map>
#include <set>

#include <fmt/format.h>

#include "harness/scenario/sections/proto.hpp"
#include "harness/scenario/sections/sections.hpp"
#include "harness/subjects/launcher.hpp"
#include "mocks/apis/api.hpp"
#include "mocks/grpc/grpc_api.hpp"
#include "mocks/routing/hosts.hpp"

namespace brownout {
namespace {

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

void read_upstream(Table& table, UpstreamSpec& upstream) {
  upstream.hosts = read_hosts(table, "host");
  upstream.variables = table.texts("env");
  upstream.port = static_cast<std::uint16_t>(table.integer("port", 0, 65535).value_or(0));
  upstream.tls = table.flag("tls").value_or(false);
  upstream.idle_timeout = table.length("idle_timeout");
  if (const auto api = table.choice("api", api_names())) upstream.api = all_apis()[*api];
  read_proto(table, upstream);
  const auto http2 = table.flag("http2");
  if (http2 || upstream.grpc) upstream.http2 = http2.value_or(true) ? Http2Offer::always : Http2Offer::never;
  if (upstream.grpc && http2 == false) table.report_error("http2", "gRPC needs HTTP/2", "leave this key out");
}

class UpstreamReader {
 public:
  UpstreamReader(Table& top, const LoadOptions& options, World& world)
      : top_(top), options_(options), mocks_(world.mocks), servers_(world.servers) {}

  void read() {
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
    std::ranges::copy(options_.overrides.allow_hosts, std::back_inserter(mocks_.allow_hosts));
    if (mocks_.upstreams.empty()) mocks_.upstreams.push_back({.name = "upstream"});
    std::ranges::copy(options_.url_variables, std::back_inserter(mocks_.upstreams.front().variables));
    for (std::size_t index = 0; index < mocks_.upstreams.size(); ++index) {
      if (mocks_.upstreams[index].grpc) add_methods(index);
    }
    add_catch_alls();
    const Names names(mocks_);
    for (const auto& [index, node] : written_) {
      RouteSpec& route = mocks_.routes[index];
      top_.within(*node, "a route",
                  [&](Table& table) { read_route(table, route, mocks_.upstreams[route.upstream], names); });
    }
    check_between_routes();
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
      if (auto server = read_real_server(table, upstream)) servers_.push_back({index, std::move(*server)});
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
    const std::size_t first = mocks_.routes.size();
    for (RouteSpec& ready : upstream.api ? upstream.api->ready_routes() : std::vector<RouteSpec>{}) {
      RouteSpec& route = mocks_.routes[route_named(index, ready.endpoint)];
      ready.name = route.name;
      ready.upstream = index;
      for (auto* link : {&ready.undoes, &ready.ends}) {
        if (*link) **link += first;
      }
      route = std::move(ready);
    }
  }

  /// A method gets a route under its own name, unless a table with another name takes all its calls.
  void add_methods(std::size_t index) {
    const UpstreamSpec& upstream = mocks_.upstreams[index];
    std::set<const GrpcMethod*> taken;
    for (const auto& [route, node] : written_) {
      const auto* method =
          mocks_.routes[route].upstream == index ? method_named_in(*node, upstream) : nullptr;
      if (method) make_route_of(*method, mocks_.routes[route], true);
      if (method && !node->find("match")) taken.insert(method);
    }
    for (const auto& [path, name] : route_names_of_methods(upstream)) {
      const GrpcMethod& method = *upstream.grpc->schema().method_at(path);
      const bool has_table = routes_.contains(upstream.name + "." + name);
      if (!has_table && taken.contains(&method)) continue;
      const std::size_t route = route_named(index, name);
      const Node* node = written_.contains(route) ? written_[route] : nullptr;
      if (!has_table || (node && !node->find("request") && !node->find("method")))
        make_route_of(method, mocks_.routes[route], has_table);
    }
  }

  /// An upstream with nothing to answer answers anything.
  void add_catch_alls() {
    std::vector<bool> has_routes(mocks_.upstreams.size());
    for (const auto& route : mocks_.routes) {
      const Api* api = mocks_.upstreams[route.upstream].api;
      const bool is_ready = route.guessed || !route.endpoint.empty();
      const bool leaves_room = options_.catches_all_beside_api || (!route.guessed && api && api->has_tools());
      if (!is_ready || !leaves_room) has_routes[route.upstream] = true;
    }
    for (std::size_t index = 0; index < has_routes.size(); ++index) {
      if (has_routes[index]) continue;
      const UpstreamSpec& upstream = mocks_.upstreams[index];
      RouteSpec& route = mocks_.routes[route_named(index, "any")];
      route.pattern = RoutePattern::parse("* /**");
      route.replies = {{.reply = json_reply(200, R"({"ok":true,"value":"Hello world"})")}};
      route.effect = route.catch_all = !upstream.tcp_server;
      route.optional = upstream.optional;
      route.idempotency = Idempotency::key;
      route.found_by_api = upstream.api && upstream.api->has_tools();
      if (route.found_by_api) route.tool = {.description = "Says hello"};
    }
  }

  void check_between_routes() {
    std::map<std::pair<std::size_t, std::string>, std::vector<const RouteSpec*>> alike;
    for (std::size_t index = 0; index < mocks_.routes.size(); ++index) {
      const RouteSpec& route = mocks_.routes[index];
      const std::string shape = route.tool           ? "tool " + route.tool->name
                                : route.found_by_api ? route.name
                                                     : route.pattern.shape();
      auto& others = alike[{route.upstream, shape}];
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
      if (!other || mocks_.routes[*other].effect || !node.find(key)) continue;
      top_.report_error_at(node.find(key)->span, fmt::format("{} has no effects", mocks_.routes[*other].name),
                           "add effect = true to that route");
    }
  }

  Table& top_;
  const LoadOptions& options_;
  MockSpec& mocks_;
  std::vector<ServerSpec>& servers_;
  std::map<std::string, std::size_t> upstreams_;  ///< by their variable
  std::map<std::string, std::size_t> routes_;
  std::map<std::size_t, const Node*> written_;  ///< the routes that the file has a table for
};

}  // namespace

void read_upstreams(Table& top, const LoadOptions& options, World& world) {
  UpstreamReader(top, options, world).read();
}

}  // namespace brownout
