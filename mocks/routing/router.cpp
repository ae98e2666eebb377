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
  const auto& pattern = route.pattern.segments;
  for (const auto& [name, value] : route.match.path) {
    for (std::size_t i = 0; i < pattern.size(); ++i) {
      if (pattern[i].kind == RoutePattern::Kind::parameter && pattern[i].text == name &&
          pattern[i].frame.value_in(parsed.segments()[i]) != value)
        return false;
    }
  }
  return true;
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
  const auto place = std::ranges::find_if(node.parameters, [&](const auto& known) {
    return known.first == segment.frame || known.first.size() < segment.frame.size();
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
      if (!found.route && frame.value_in(parsed.segments()[depth])) found = search(child, depth + 1, parsed);
    }
  }
  return found.route ? found : best_of(here.taking_the_rest, parsed);
}

}  // namespace brownout
