#pragma once

#include <string>
#include <utility>
#include <vector>

#include "harness/clocks/peer.hpp"

namespace brownout {

// What this machine knows of names. Each is asked once, for all runs.

/// The names in /etc/hosts, which a program finds without asking any server.
const std::vector<std::pair<std::string, IpAddress>>& listed_hosts();

/// The name that a program meant, where its resolver tries it under a search domain first, as in a cluster.
std::string without_search_domain(const std::string& name);

/// It may take as long as the real name server does.
std::vector<IpAddress> real_addresses_of(const std::string& name);

}  // namespace brownout
