#pragma once

#include <algorithm>
#include <list>
#include <optional>

#include "mocks/http/server/connection.hpp"
#include "mocks/tcp/tunnel.hpp"

namespace brownout {

/// Clients' connections to the upstreams. Each takes itself out of its list when it closes.
struct OpenConnections {
  std::list<std::optional<Connection>> http;
  std::list<std::optional<Tunnel>> tunnels;

  std::size_t size() const { return http.size() + tunnels.size(); }
  /// Those that an earlier run left, and that nobody has used since.
  std::size_t dormant() const {
    const auto is_dormant = [](const auto& one) { return one->is_dormant(); };
    return std::ranges::count_if(http, is_dormant) + std::ranges::count_if(tunnels, is_dormant);
  }
};

}  // namespace brownout
