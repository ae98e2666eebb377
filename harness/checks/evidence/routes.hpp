#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "core/model/history.hpp"

namespace brownout {

/// A history's routes, and how they relate.
class Routes {
 public:
  explicit Routes(const std::vector<RouteFacts>& routes);

  /// Plain facts for a request that matched no route.
  const RouteFacts& operator[](const std::string& name) const;
  /// The routes that can undo this one's effects.
  std::span<const std::string> undos_of(const std::string& name) const;
  /// The routes that are a fallback for this one, directly or through others.
  std::vector<std::string> fallbacks_of(const std::string& name) const;
  /// Whether all of its routes are optional.
  bool is_optional_upstream(const std::string& upstream) const;

 private:
  std::map<std::string, const RouteFacts*> facts_;
  std::map<std::string, std::vector<std::string>> undos_;
  std::map<std::string, std::vector<std::string>> fallbacks_;
};

}  // namespace brownout
