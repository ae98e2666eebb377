#pragma once

#include <map>
#include <string>
#include <vector>

#include "mocks/routing/parsed_request.hpp"

namespace brownout {

/// Finds a request's route, in a time that does not grow with the number of paths.
class Router {
 public:
  struct Found {
    const RouteSpec* route = nullptr;
    const RouteSpec* tied = nullptr;  ///< another that fits the request just as well
  };

  explicit Router(const MockSpec& spec);

  Found find(std::size_t upstream, const ParsedRequest& parsed) const { return search(upstream, 0, parsed); }

 private:
  /// The patterns that share a beginning. A child of 0 is none: the first nodes are the upstreams' roots.
  struct Node {
    std::map<std::string, std::size_t, std::less<>> literals;
    std::vector<std::pair<RoutePattern::Frame, std::size_t>> parameters;  ///< the most exact first
    std::vector<const RouteSpec*> ending_here;
    std::vector<const RouteSpec*> taking_the_rest;
  };

  void add(const RouteSpec& route);
  static std::size_t& child_of(Node& node, const RoutePattern::Segment& segment);
  Found search(std::size_t node, std::size_t depth, const ParsedRequest& parsed) const;

  std::vector<Node> nodes_;
};

}  // namespace brownout
