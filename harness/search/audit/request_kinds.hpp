#pragma once

#include <map>
#include <set>
#include <string>

#include "core/model/reference.hpp"
#include "harness/checks/evidence/routes.hpp"

namespace brownout {

/// Names the kinds of request of a reference: by route, or by method and path where no file describes the
/// routes.
class RequestKinds {
 public:
  RequestKinds(const Reference& reference, const Routes& routes);

  std::string name_of(const Exchange& first) const;

 private:
  std::string shape_of(const Exchange& first) const;

  const Reference& reference_;
  const Routes& routes_;
  std::map<std::string, std::vector<std::string>> routes_alike_;
  std::map<std::string, std::set<std::string>> methods_;
  std::map<std::string, std::set<std::string>> paths_;
  std::set<std::string> upstreams_;
};

/// Its path, with "{id}" for what makes it one of many.
std::string path_pattern(const Exchange& exchange, const Reference& reference);

}  // namespace brownout
