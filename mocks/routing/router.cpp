#include "mocks/routing/router.hpp"

#include <algorithm>
#include <utility>

namespace brownout {
namespace {

/// 0 if the route is not for this method; more for a closer fit.
int method_fit(const RouteSpec& route, const std::string& method) {
  if (route.pattern.method == method) return 3;
  if (route.pattern.method == "GET" && method == "HEAD") return 2;
  return route.pattern.method == "*" ? 1 : 0;
}

bool has_path_values(const RouteSpec& route, const ParsedRequest& parsed) {
  return std::ranges::all_of(route.match.path, [&](const auto& wanted) {
    return route.pattern.value_of(wanted.first, parsed.segments()) == wanted.second;
  });
}

Router::Found best_of(const std::vector<const RouteSpec*>& routes, const ParsedRequest& parsed) {
  Router::Found found;
  std::pair<std::size_t, int> best{};
  for (const auto* route : routes) {
    const std::pair fit{route->match.conditions, method_fit(*route, parsed.method())};
    if (fit.second == 0 || fit < best || !has_path_values(*route, parsed) || !parsed.satisfies(route->match))
      continue;
    if (fit == best) {
      found.tied = route;
    } else {
      found = {route};
      best = fit;
    }
  }
  return found;
}

}  // namespace

Router::Router(const MockSpec& spec) : nodes_(spec.upstreams.size()) {
  for (const auto& route : spec.routes) {
    if (!route.found_by_api) add(route);
  }
}

std::size_t& Router::child_of(Node& node, const RoutePattern::Segment& segment) {
  if (segment.kind == RoutePattern::Kind::literal) return node.literals[segment.text];
  const auto exactness = [](const RoutePattern::Frame& frame) {
    return std::pair(frame.size(), !frame.spans_segments);
  };
  const auto place = std::ranges::find_if(node.parameters, [&](const auto& known) {
    return known.first == segment.frame || exactness(known.first) < exactness(segment.frame);
  });
  if (place != node.parameters.end() && place->first == segment.frame) return place->second;
  return node.parameters.emplace(place, segment.frame, 0)->second;
}

void Router::add(const RouteSpec& route) {
  std::size_t node = route.upstream;
  for (const auto& segment : route.pattern.segments) {
    if (segment.kind == RoutePattern::Kind::rest) return nodes_[node].taking_the_rest.push_back(&route);
    auto& child = child_of(nodes_[node], segment);
    if (child == 0) child = nodes_.size();
    node = child;
    if (node == nodes_.size()) nodes_.emplace_back();
  }
  nodes_[node].ending_here.push_back(&route);
}

Router::Found Router::search(std::size_t node, std::size_t depth, const ParsedRequest& parsed) const {
  const Node& here = nodes_[node];
  Found found;
  if (depth == parsed.segments().size()) {
    found = best_of(here.ending_here, parsed);
  } else {
    const auto literal = here.literals.find(parsed.segments()[depth]);
    if (literal != here.literals.end()) found = search(literal->second, depth + 1, parsed);
    for (const auto& [frame, child] : here.parameters) {
      // The fewest segments first, so that what follows the parameter is matched as exactly as can be.
      const std::size_t last = frame.spans_segments ? parsed.segments().size() : depth + 1;
      std::string taken;
      for (std::size_t next = depth; !found.route && next < last; ++next) {
        if (frame.value_in(taken.append(next > depth ? "/" : "").append(parsed.segments()[next])))
          found = search(child, next + 1, parsed);
      }
    }
  }
  return found.route ? found : best_of(here.taking_the_rest, parsed);
}

}  // namespace brownout
